"""The models behind search by meaning: an embedder, and a cross-encoder that reranks."""
