-- A worker who waits for one kind of mail does not step over the others.
create index pending_by_kind on deliveries (space, consumer, kind, seq)
    where counts and stage < 2 and kind is not null;
