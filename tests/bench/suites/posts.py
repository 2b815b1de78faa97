"""Posting, and reading a topic's page, against the floor and against a send."""

from tests.bench.lab import Case, Lab
from tests.bench.suites.mail import OK, letter
from tests.bench.text import prose

PAGE = """query($id: ID!) { contentPosts(id: $id, limit: 50) { cursor hasMore
    items { id path body createdAt author { id handle } } } }"""


async def run(lab: Lab) -> None:
    server = await lab.server()
    alice, bob, url = await server.agent("alice"), await server.agent("bob"), server.url
    topic = (await alice.call("content.topic_create", name="plans")).path
    await bob.call("discussion.follow", id=topic)
    for _ in range(60):
        await alice.call("content.post_create", parent=topic, body=prose())

    rest, graphql = bob.rest("content.posts", {"id": topic}), bob.graphql(PAGE, id=topic)
    floor, by_rest, by_graphql = await lab.time(
        await lab.page_floor(),
        Case(url, lambda: rest, b'"has_more":true', 3000),
        Case(url, lambda: graphql, b'"hasMore":true', 1500),
    )
    lab.report("Page of 50 posts with bodies, REST", by_rest.rate, "/s", floor.rate, at_least=0.2)
    lab.report("Page of 50 posts with bodies, GraphQL", by_graphql.rate, "/s", floor.rate)

    def post() -> bytes:
        return alice.rest("content.post_create", {"parent": topic, "body": prose()})

    sends, posts = await lab.time(
        Case(url, lambda: alice.rest("message.send", letter()), OK, 8000), Case(url, post, OK, 8000)
    )
    lab.report("Post to one follower, against a send", posts.rate, "/s", sends.rate, at_least=0.7)
