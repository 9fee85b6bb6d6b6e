package store

import (
	"context"
	"database/sql"
	"errors"
)

func (s *Sale) columns() []any       { return []any{&s.ID, &s.Name} }
func (i *Item) columns() []any       { return []any{&i.ID, &i.SaleID, &i.Name, &i.Price} }
func (b *BestSeller) columns() []any { return []any{&b.ItemID, &b.Name, &b.Sold} }

// Sales implements Catalog.
func (db *DB) Sales(ctx context.Context, page int) ([]Sale, error) {
	return all(ctx, db, (*Sale).columns,
		"SELECT id, name FROM sales ORDER BY id LIMIT ?1 OFFSET ?1 * (?2 - 1)", PageSize, page)
}

// Sale implements Catalog.
func (db *DB) Sale(ctx context.Context, id int64) (*Sale, error) {
	return first(all(ctx, db, (*Sale).columns, "SELECT id, name FROM sales WHERE id = ?", id))
}

// Goods implements Catalog.
func (db *DB) Goods(ctx context.Context, saleID int64, page int) ([]Item, error) {
	return all(ctx, db, (*Item).columns,
		"SELECT id, sale_id, name, price FROM items WHERE sale_id = ?3 ORDER BY id LIMIT ?1 OFFSET ?1 * (?2 - 1)",
		PageSize, page, saleID)
}

// Item implements Catalog.
func (db *DB) Item(ctx context.Context, id int64) (*Item, error) {
	return first(all(ctx, db, (*Item).columns, "SELECT id, sale_id, name, price FROM items WHERE id = ?", id))
}

// BestSellers implements Catalog.
func (db *DB) BestSellers(ctx context.Context) ([]BestSeller, error) {
	return all(ctx, db, (*BestSeller).columns, `
		SELECT items.id, name, sum(units) AS total FROM orders JOIN items ON items.id = item_id
		GROUP BY items.id ORDER BY total DESC, items.id LIMIT 10`)
}

// SetPrice implements Catalog.
func (db *DB) SetPrice(ctx context.Context, id, price int64) (*Item, error) {
	return first(all(ctx, db, (*Item).columns,
		"UPDATE items SET price = ? WHERE id = ? RETURNING id, sale_id, name, price", price, id))
}

// Supply implements Inventory.
func (db *DB) Supply(ctx context.Context, itemID int64) (int, error) {
	return db.number(ctx, "SELECT supply FROM items WHERE id = ?", itemID)
}

// Sold implements Inventory.
func (db *DB) Sold(ctx context.Context, itemID int64) (int, error) {
	return db.number(ctx, "SELECT coalesce(sum(units), 0) FROM sold WHERE item_id = ?", itemID)
}

func (db *DB) number(ctx context.Context, query string, args ...any) (int, error) {
	n, err := first(all(ctx, db, func(n *int) []any { return []any{n} }, query, args...))
	if err != nil {
		return 0, err
	}
	return *n, nil
}

// PlaceOrder implements Inventory. The transaction has SQLite's write lock from its start, which is
// what prevents overselling; no cache is trusted with that. An unknown item too is ErrSoldOut.
func (db *DB) PlaceOrder(ctx context.Context, itemID int64, units int) (*Order, error) {
	order := &Order{ItemID: itemID, Units: units}
	err := db.inTx(ctx, func(tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx, `
			SELECT price, supply - coalesce(units, 0) - ? AS remaining FROM items LEFT JOIN sold ON item_id = id
			WHERE id = ? AND remaining >= 0`, units, itemID).Scan(&order.Price, &order.Left)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrSoldOut
		}
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx,
			"INSERT INTO sold VALUES (?1, ?2) ON CONFLICT DO UPDATE SET units = units + ?2", itemID, units)
		if err != nil {
			return err
		}
		return tx.QueryRowContext(ctx,
			"INSERT INTO orders (item_id, units, price) VALUES (?, ?, ?) RETURNING id",
			itemID, units, order.Price).Scan(&order.ID)
	})
	if err != nil {
		return nil, err
	}
	return order, nil
}
