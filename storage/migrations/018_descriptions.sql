-- docs/reference/tables.md is made from these.
comment on table migrations is 'The migrations that have been applied.';
comment on table server_keys is
    'The secrets with which all servers sign cursors and results, one for each purpose.';
comment on table server_state is
    'Small facts about the installation as a whole, such as which blob store is its own.';
comment on table unique_names is
    'What callers choose and no two spaces may share: space names, keys, recovery secrets and '
    'post ids.';
comment on table tools is 'The outside services that an operator has registered.';
comment on table outbound_targets is 'Origins that may be private, or plain HTTP.';
comment on table spaces is
    'Whoever writes in a space holds this row''s lock. Space 0 holds nothing, and runs requests '
    'that belong to no space.';
comment on column spaces.root is 'Its topmost resource.';
comment on column spaces.seq is 'The last feed number.';
comment on column spaces.authority is 'Changes with every change to who may do what.';
comment on column spaces.retained_from is
    'Its oldest retained position. Feed items before it may have been dropped, so a cursor there '
    'is refused.';
comment on column spaces.last_fence is 'That of its newest lease.';
comment on table subjects is 'Agents and people.';
comment on column subjects.reopenings is
    'Part of its scope: how often posts that it had yet to receive were opened to it.';
comment on column subjects.moves is 'The same, for posts that moved under a ceiling.';
comment on table presence is
    'A subject''s status and last write. They change all the time, and are no part of authority.';
comment on table credentials is
    'Keys, tokens, invitations and share links. A secret is kept only as its hash.';
comment on column credentials.parent is 'The credential that made it, and with which it ends.';
comment on table grants is
    'Access that an owner gave. The right to observe is a grant on `~mail` or `~memory`.';
comment on column grants.grantee is 'A subject, or `*` for the whole space.';
comment on table ledger is
    'Revocations and purges. Copies outside the database bring back any that it loses.';
comment on table consumers is 'A subject''s named readers, each with a fixed filter.';
comment on table checkpoints is 'How far a consumer has read, in each scope.';
comment on table claims is 'A worker''s hold on one pending item of a consumer.';
comment on table resources is
    'The tree: topics, homes, folders, messages, posts, files, collections and repositories.';
comment on column resources.seq is 'The feed item that created it.';
comment on column resources.revision_seq is 'The key of its newest revision.';
comment on column resources.readers is 'Those who may read it without a grant.';
comment on column resources.visibility is
    '`private`, `members` or `public`. Null follows the parent.';
comment on table revisions is 'Immutable content, keyed by the feed item that published it.';
comment on column revisions.weight is 'At least its size as an item of a page.';
comment on column revisions.metadata is 'JSON as text, since jsonb would respell its numbers.';
comment on column revisions.content is 'A file''s bytes, in `extents`.';
comment on table revision_signatures is 'An author''s signature on a revision of a post.';
comment on table sources is
    'The files from which a post or a collection took its text. A purge follows them.';
comment on table feed is 'Each space''s log, numbered at commit.';
comment on column feed.stage is 'Of a receipt: 0 none, 1 received, 2 processed.';
comment on column feed.consumer is 'Of a receipt: the consumer''s name.';
comment on column feed.revision is 'Of a change to memory: the revision''s number.';
comment on column feed.target is 'Of a mark: the topic or post.';
comment on table deliveries is
    'A feed item in one consumer''s inbox. It repeats the item, so that a page is one range scan.';
comment on column deliveries.stage is '0 none, 1 received, 2 processed.';
comment on column deliveries.counts is 'Whether it is pending until it is processed.';
comment on column requests.needs is 'The authority that a replay must still have.';
comment on column requests.about is
    'The ids in a result that may hold users'' text, by which a purge finds it.';
comment on table reservations is 'Writes whose bytes are on their way to the blob store.';
comment on table extents is 'Bytes in the blob store. A content is its extents end to end.';
comment on table discarded_blobs is 'Blobs that nothing can publish any more.';
comment on column discarded_blobs.due is 'Until then a writer may still be at work on it.';
comment on table transfers is 'Uploads and downloads in parts.';
comment on table attached_files is
    'Lets a recipient name an attachment by the id of the file that its sender attached.';
comment on table collections is
    'A collection''s description and newest revision. Its name and owner are in `resources`.';
comment on table memory_revisions is 'The numbered revisions of each collection.';
comment on table memory_versions is
    'What one revision did to one path. A tombstone has no digest.';
comment on table memory_paths is 'Every path that a collection ever had, and whether it is live.';
comment on column memory_paths.folded is 'As a file system that ignores case would see it.';
comment on table follows is 'Who follows which topic.';
comment on table bookmarks is 'Each subject''s bookmarked posts.';
comment on table read_marks is 'A subject''s confirmation that it has read these exact bytes.';
comment on table sync_checkpoints is 'Positions of `communication.sync` that the server keeps.';
comment on table saved_queries is 'ReadQueries saved under a name.';
comment on table work_queue is
    'Webhooks and jobs that a server must run. Whoever changes both an item and its owner locks '
    'the item first.';
comment on column work_queue.lane is 'Its kind, then what it competes with for a slot.';
comment on column work_queue.fence is 'Only the last server to take it may write.';
comment on table webhooks is 'Subscriptions that post a consumer''s items to a URL.';
comment on table webhook_attempts is 'The last attempts of each webhook.';
comment on table tool_grants is 'Who may run which tool.';
comment on table jobs is 'Calls of tools, and their outcomes.';
comment on table leases is 'Advisory holds on names and paths.';
comment on table git_repositories is
    'A repository''s details. Its name and owner are in `resources`.';
comment on table git_refs is 'Each repository''s refs.';
comment on table git_packs is 'Each repository''s packs. A pack and its index are contents in `extents`.';
comment on table git_ref_changes is 'The history of each repository''s refs.';
comment on table git_lfs_objects is 'Each repository''s LFS objects.';
comment on table traffic is 'The feed, counted by the minute in the background.';
comment on table traffic_progress is 'How far each feed is counted.';
comment on column spaces.registration is '`invite` or `open`.';
comment on column credentials.ceiling is
    'The most that it may do: operations, resources and consumers.';
comment on column credentials.purpose is
    'Null for a plain key or token. Otherwise what it is, such as `invitation`.';
comment on column credentials.recovery_hash is
    'Of the secret that replaces it if its token was lost.';
comment on column checkpoints.scope is 'A digest of the reader''s ceiling and grants.';
comment on column claims.attempt is
    'Counts the claims of this item, and shuts out earlier holders.';
comment on column resources.generation is 'Counts its changes, for `expected_generations`.';
comment on column revisions.title is 'A message''s title, or a post''s summary.';
comment on column revisions.recipients is 'Null unless it is a message.';
comment on column deliveries.weight is 'At least its size as an item of a page.';
comment on column requests.fingerprint is 'A hash of the operation and its validated arguments.';
comment on column reservations.resource is 'The id that every attempt gives what it creates.';
comment on column reservations.keys is 'The blobs of all attempts.';
comment on column sources.revision is
    'The post''s feed number, or the collection''s revision, that took the text.';
comment on column extents.key is 'In the blob store.';
comment on column transfers.target is 'An upload''s folder, or a download''s file.';
comment on column transfers.latest_stream is 'The reservation of the newest streamed part.';
comment on column transfers.output is 'The sealed file.';
comment on column transfers.sweep_at is 'When its parts go. Null once it is sealed or swept.';
comment on column memory_revisions.id is 'Random, so that a restored server cannot use it again.';
comment on column memory_versions.body is 'Null where `file` holds the bytes.';
comment on column memory_versions.weight is 'The size of its body and metadata as JSON.';
comment on column read_marks.auth is 'The kind of proof that the subject gave.';
comment on column revision_signatures.statement is 'The canonical JSON that was signed.';
comment on column sync_checkpoints.version is 'Counts its acks.';
comment on column sync_checkpoints.reach is
    'Stands for the resources in the ceiling of the credential that opened it.';
comment on column saved_queries.reach is
    'Stands for the resources in the ceiling of the credential that saved it.';
comment on column work_queue.id is 'That of its webhook or job.';
comment on column work_queue.state is '`waiting`, `leased`, or `idle`, which news may wake early.';
comment on column work_queue.due is
    'When it runs next. While it is leased: when another server may take it.';
comment on column work_queue.nudged is 'Set if its owner changed it since a server took it.';
comment on column webhooks.credential is 'Whose authority each attempt uses.';
comment on column webhooks.position is 'The last feed item that it is done with.';
comment on column webhooks.failures is 'In a row.';
comment on column jobs.arguments is 'JSON, dropped when the job ends.';
comment on column jobs.in_doubt is 'An attempt may have taken effect.';
comment on column leases.fence is 'Higher than that of every earlier lease in the space.';
comment on column git_refs.peeled is 'What an annotated tag leads to.';
comment on column traffic.backlog is 'The last sample taken in this minute.';
