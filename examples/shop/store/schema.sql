CREATE TABLE sales (
	id   INTEGER PRIMARY KEY,
	name TEXT NOT NULL
) STRICT;

CREATE TABLE items (
	id      INTEGER PRIMARY KEY,
	sale_id INTEGER NOT NULL REFERENCES sales,
	name    TEXT NOT NULL,
	price   INTEGER NOT NULL,
	supply  INTEGER NOT NULL,
	sold    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX items_by_sale ON items (sale_id);

CREATE TABLE orders (
	id      INTEGER PRIMARY KEY,
	item_id INTEGER NOT NULL REFERENCES items,
	units   INTEGER NOT NULL CHECK (units > 0),
	price   INTEGER NOT NULL
) STRICT;

-- Triggers record each change to a sale or an item here, in the transaction that makes it.
CREATE TABLE changes (
	id      INTEGER PRIMARY KEY AUTOINCREMENT, -- never used again, so it can be a cursor
	at      INTEGER NOT NULL DEFAULT (strftime('%s')),
	sale_id INTEGER NOT NULL,
	item_id INTEGER -- NULL for a change to the sale itself
) STRICT;
CREATE INDEX changes_by_time ON changes (at);

-- After ten minutes, whatever a change made old has long expired.
CREATE TRIGGER changes_pruned AFTER INSERT ON changes BEGIN
	DELETE FROM changes WHERE at < new.at - 600;
END;

-- An insert counts too: it ends a cached "not found".
CREATE TRIGGER sale_inserted AFTER INSERT ON sales BEGIN
	INSERT INTO changes (sale_id) VALUES (new.id);
END;
CREATE TRIGGER sale_updated AFTER UPDATE ON sales BEGIN
	INSERT INTO changes (sale_id) SELECT old.id UNION SELECT new.id;
END;
CREATE TRIGGER sale_deleted AFTER DELETE ON sales BEGIN
	INSERT INTO changes (sale_id) VALUES (old.id);
END;

CREATE TRIGGER item_inserted AFTER INSERT ON items BEGIN
	INSERT INTO changes (sale_id, item_id) VALUES (new.sale_id, new.id);
END;
-- Not of sold: only PlaceOrder changes that, and its directive evicts.
CREATE TRIGGER item_updated AFTER UPDATE OF id, sale_id, name, price, supply ON items BEGIN
	INSERT INTO changes (sale_id, item_id) SELECT old.sale_id, old.id UNION SELECT new.sale_id, new.id;
END;
CREATE TRIGGER item_deleted AFTER DELETE ON items BEGIN
	INSERT INTO changes (sale_id, item_id) VALUES (old.sale_id, old.id);
END;

-- Sample data: three sales of 50 items each. Item 1 is the one that sells out.
INSERT INTO sales VALUES (1, 'Midnight deals'), (2, 'Kitchen hour'), (3, 'Last of the season');
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150)
INSERT INTO items (id, sale_id, name, price, supply)
SELECT i, (i + 49) / 50, 'Item ' || i, 1000 + i, CASE i WHEN 1 THEN 10 ELSE 100000 END FROM n;

PRAGMA user_version = 1;
