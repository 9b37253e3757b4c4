//! What `?` shows.

pub(super) const KEYS: &str = "\
Up Down j k      move; also PgUp, PgDn, Home and End
< >              scroll sideways
Enter + Right    expand; Enter and + also collapse
Left             collapse, or go to the parent
E C              expand all below this line, collapse all
c                show callers or callees in trees
s                sort by self or by children
/                search for a name
t d              zoom to this thread, or this program or library
Tab              switch event
f                flame view: arrows move, Enter zooms
a                annotate: Tab goes to the next hot line, s hides source
p                pause a live view
Esc              undo a search or a zoom, or go back
q                leave this view, or quit
?                this help";
