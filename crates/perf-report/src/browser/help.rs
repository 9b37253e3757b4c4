//! What `?` shows.

pub(super) const KEYS: &str = "\
Up Down j k      move; also PgUp, PgDn, Home and End
< >              scroll sideways
Enter + Right    expand; Enter and + also collapse
Left             collapse, or go to the parent
E C              expand all below this line, collapse all
c                show callers or callees in trees
s                sort by self or by children
/                search for a name: lists its rows, and marks its flames
t d              zoom to this thread, or this program or library
Tab              switch event
f                flames at this function, or back to the row of this box
                 there, arrows move, Enter zooms and Home goes to the top
n N              in flames: next or previous match, or box of this function
a                annotate: Tab goes to the next hot line, s hides source
p                pause a live view
Esc              undo a search or a zoom, or go back
q                leave this view, or quit
?                this help";
