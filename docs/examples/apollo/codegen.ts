import type { CodegenConfig } from "@graphql-codegen/cli";

export default {
  schema: "schema.graphql",
  documents: "client.ts",
  generates: {
    "generated/": {
      preset: "client",
      config: {
        strictScalars: true,
        scalars: { Long: "number", DateTime: "string", JSON: "unknown" },
      },
    },
  },
} satisfies CodegenConfig;
