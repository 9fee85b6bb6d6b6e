package manual

import "context"

// FindUser selects users. A field that is zero selects all.
type FindUser struct {
	ID    *int64
	IDs   []int64
	Email string
	OrgID int64
	Limit int
}

// UserPage is part of a list.
type UserPage struct {
	Items []*User
	Next  string
}

// People shows filter structs, the tags of lists, and a batch that answers by position.
//
//cache:config name=people
type People interface {
	//cache:cacheable only=find.ID
	//cache:cacheable name=peopleByEmail only=find.Email tag=person(result.ID)
	GetUser(ctx context.Context, find *FindUser) (*User, error)

	//cache:evict key=id
	//cache:evict tag=person(id)
	DeleteUser(ctx context.Context, id int64) error

	//cache:cacheable shares=GetUser each=find.IDs match=result.ID
	ListUsers(ctx context.Context, find *FindUser) ([]*User, error)

	//cache:cacheable name=staff tag=staffOf(orgID) tag=person(it.ID)
	Staff(ctx context.Context, orgID int64) ([]*User, error)

	//cache:cacheable name=staffPages tag=staffOf(orgID) over=result.Items tag=person(it.ID)
	StaffPage(ctx context.Context, orgID int64, after string) (*UserPage, error)

	//cache:evict tag=person(id)
	//cache:evict tag=staffOf(orgID)
	//cache:evict key=id
	Hire(ctx context.Context, orgID, id int64) error

	//cache:cacheable name=receipts each=ids positional notfound=ErrNoOrder
	LoadOrders(ctx context.Context, ids []int64) ([]*Order, []error)
}
