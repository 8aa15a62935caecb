CREATE TABLE teams (
    id integer PRIMARY KEY,
    name text NOT NULL,
    head text NOT NULL
);

CREATE TABLE staff (
    id integer PRIMARY KEY,
    name text NOT NULL,
    account text NOT NULL,
    team integer NOT NULL REFERENCES teams (id),
    salary integer NOT NULL
);

CREATE TABLE notes (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    body text NOT NULL
);

CREATE TABLE investigations (
    employee integer NOT NULL REFERENCES staff (id),
    finding text NOT NULL
);

-- Sayso decides tables and columns. The database decides rows: one's own, and one's team's.
ALTER TABLE staff ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_and_team ON staff USING (
    account = current_setting('app.user')
    OR team IN (SELECT id FROM teams WHERE head = current_setting('app.user'))
);

-- Row security does not bind a table's owner, so statements run as this role.
DO $$ BEGIN CREATE ROLE agents; EXCEPTION WHEN duplicate_object THEN NULL; END $$;
GRANT agents TO CURRENT_USER;
GRANT SELECT, INSERT, UPDATE, DELETE ON teams, staff, notes, investigations TO agents;
