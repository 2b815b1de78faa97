-- An app that signed in with OAuth is one row of `credentials`, from its consent to its end.
create index on credentials (space, expires_at) where purpose = 'app';

comment on column credentials.terms is
    'What its purpose needs: whom an invitation admits, or an app''s client and the count of its refreshes.';
