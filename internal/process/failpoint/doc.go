// Package failpoint lets the e2e suite reach faults that cannot be caused from
// outside the process. It does nothing unless built with the tag failpoints.
package failpoint
