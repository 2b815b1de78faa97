"""The engine, the access rules, and a folder of resolvers for each feature."""
