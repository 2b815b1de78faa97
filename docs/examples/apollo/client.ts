import { ApolloClient, ApolloLink, HttpLink, InMemoryCache } from "@apollo/client";
import { GraphQLWsLink } from "@apollo/client/link/subscriptions";
import { createClient } from "graphql-ws";
import { firstValueFrom } from "rxjs";
import { graphql } from "./generated";

const uri = `${process.env.MSG_SERVER}/-/graphql/all`;
const proof = { Authorization: `Bearer ${process.env.MSG_TOKEN}` };
const socket = createClient({ url: uri.replace("http", "ws"), connectionParams: proof });
const client = new ApolloClient({
  cache: new InMemoryCache(),
  link: ApolloLink.split(
    ({ operationType }) => operationType === "subscription",
    new GraphQLWsLink(socket),
    new HttpLink({ uri, headers: proof }),
  ),
});

const ME = graphql(`query Me { identityWhoami { handle } }`);
const SEND = graphql(`
  mutation Send($id: String!, $input: MessageSendInput!) {
    messageSend(requestId: $id, input: $input) { id seq committedAt }
  }
`);
const FEED = graphql(`
  subscription Feed($thread: ID) {
    feed(thread: $thread) { cursor items { message { id body metadata } } }
  }
`);

const me = await client.query({ query: ME });
const input = { to: [me.data!.identityWhoami!.handle], body: "Hello from Apollo." };
const sent = await client.mutate({ mutation: SEND, variables: { id: crypto.randomUUID(), input } });
const variables = { thread: sent.data!.messageSend!.id };
const page = await firstValueFrom(client.subscribe({ query: FEED, variables }));
console.log(page.data?.feed?.items[0].message?.body);
await socket.dispose();
