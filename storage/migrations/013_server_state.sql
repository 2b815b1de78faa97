-- Small facts about the installation as a whole, such as which blob store is its own.
create table server_state (
    name text collate "C" primary key,
    value jsonb not null
);
