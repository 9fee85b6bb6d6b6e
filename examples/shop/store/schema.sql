CREATE TABLE sales (
	id   INTEGER PRIMARY KEY,
	name TEXT NOT NULL
) STRICT;

CREATE TABLE items (
	id      INTEGER PRIMARY KEY,
	sale_id INTEGER NOT NULL REFERENCES sales,
	name    TEXT NOT NULL,
	price   INTEGER NOT NULL,
	supply  INTEGER NOT NULL
) STRICT;
CREATE INDEX items_by_sale ON items (sale_id);

-- A change to any column of a row evicts its readers. As a column of items, this would make each
-- order evict the item and its sale's goods.
CREATE TABLE sold (
	item_id INTEGER PRIMARY KEY REFERENCES items,
	units   INTEGER NOT NULL
) STRICT;

CREATE TABLE orders (
	id      INTEGER PRIMARY KEY,
	item_id INTEGER NOT NULL REFERENCES items,
	units   INTEGER NOT NULL CHECK (units > 0),
	price   INTEGER NOT NULL
) STRICT;

-- Sample data: three sales of 50 items each. Item 1 is the one that sells out.
INSERT INTO sales VALUES (1, 'Midnight deals'), (2, 'Kitchen hour'), (3, 'Last of the season');
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150)
INSERT INTO items (id, sale_id, name, price, supply)
SELECT i, (i + 49) / 50, 'Item ' || i, 1000 + i, CASE i WHEN 1 THEN 10 ELSE 100000 END FROM n;

PRAGMA user_version = 2;
