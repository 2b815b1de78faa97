"""Each story runs on the first release up to its `yield`, and on today's code after it.

Every write of the first half is also replayed, and every remembered read compared.
"""

from tests.upgrade.stories import content, identity, mail, outbound, programs
from tests.upgrade.stories.history import earlier_restore

__all__ = ["IN_EVERY_SPACE", "IN_ONE_SPACE", "earlier_restore"]

IN_EVERY_SPACE = [
    mail.inboxes,
    mail.claims,
    mail.leases,
    mail.tasks,
    mail.batches,
    identity.credentials,
    identity.newcomers,
    content.files,
    content.posts,
    content.memory,
    content.changes,
    content.search,
    programs.repository,
    identity.oversight,
    outbound.webhooks,
    outbound.jobs,
]
# These start many programs, so they run in the second space alone.
IN_ONE_SPACE = [programs.synced_folder, programs.listener, programs.profile, programs.purge]
