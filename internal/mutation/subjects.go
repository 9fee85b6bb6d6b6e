package main

// A subject is a package with a plain_test.go, and the files whose puts, evicts and reads are mutated.
type subject struct {
	dir   string
	files []string
}

var subjects = []subject{
	{"examples/manual", []string{"readme.go", "directives.go", "recipes.go"}},
	{"examples/manual/tenants", []string{"tenants.go"}},
	{"examples/shop/store", []string{"store.go"}},
	{"internal/thirdparty", []string{"sqlc.go", "gorm.go"}},
}

// spoils has, for each method and directive, a slip that the generator accepts: another value of
// the same type, the parameter for the row, or a condition that seldom holds.
var spoils = map[string]string{
	"UserRepo.Save put key=u.ID":   "put key=u.OrgID",
	"UserRepo.Delete evict key=id": "evict key=id+1",

	"Orders.Create put key=result.ID":                      "put key=o.ID",
	"Orders.Create evict tag=buyer(o.UserID)":              "evict tag=buyer(o.ID)",
	"Orders.Cancel evict each=orders key=it.ID":            "evict each=orders key=it.UserID",
	"Orders.Cancel evict each=orders tag=buyer(it.UserID)": "evict each=orders tag=buyer(it.ID)",
	"Orders.Import evict all":                              `evict all condition=file == ""`,
	"Orders.Import evict name=ordersByUser all":            `evict name=ordersByUser all condition=file == ""`,

	"Accounts.Save put key=u.ID":                           "put key=u.ID value=u",
	"Accounts.Save evict name=accountsByEmail key=u.Email": `evict name=accountsByEmail key=u.Email + " "`,
	"Accounts.Save evict tag=account(u.ID)":                "evict tag=account(u.OrgID)",
	"Accounts.Join evict tag=org(orgID)":                   "evict tag=org(userID)",
	"Accounts.Join evict key=userID":                       "evict key=orgID",
	"Accounts.Join evict tag=account(userID)":              "evict tag=account(orgID)",
	"Settings.Reset evict all":                             `evict all scope="default"`,

	"Invoices.Pay evict key=id": "evict key=id+1",

	"Inventory.PlaceOrder evict name=sold key=itemID": "evict name=sold key=int64(units)",
	"Catalog.SetPrice evict rows":                     "evict rows condition=price == 0",

	"Queries.CreateAuthor put key=result.ID":                       "put key=result.ID-1",
	"Queries.CreateAuthor evict name=authorsByEmail key=arg.Email": "evict name=authorsByEmail key=arg.Name",
	"Queries.RenameAuthor evict key=arg.ID":                        "evict key=arg.ID+1",
	"Queries.RenameAuthor evict tag=author(arg.ID)":                "evict tag=shelf(arg.ID)",
	"Queries.DeleteAuthor evict key=id":                            "evict key=id+1",
	"Queries.DeleteAuthor evict tag=author(id)":                    "evict tag=shelf(id)",
	"Queries.CreateBook evict tag=shelf(arg.AuthorID)":             "evict tag=author(arg.AuthorID)",

	"Members.Create evict tag=member(m.ID)":      "evict tag=member(m.ID-1)",
	"Members.Create evict name=memberSearch all": "evict name=memberSearch key=*m",
	"Members.Delete evict tag=member(id)":        "evict key=id",
	"Members.Delete evict name=memberSearch all": "evict name=memberSearch key=Member{}",
}

// spoiledReads has, for each reads whose rows a decorated method writes, the wrong column and that
// writer. The shop's other reads change only by plain SQL, which leaves cachetest no writer to name.
var spoiledReads = map[string]struct{ slip, writer string }{
	"Catalog.Item reads=items.id(id)":           {"reads=items.sale_id(id)", "Catalog.SetPrice"},
	"Catalog.Goods reads=items.sale_id(saleID)": {"reads=items.id(saleID)", "Catalog.SetPrice"},
}
