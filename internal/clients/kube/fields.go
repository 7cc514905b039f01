package kube

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// ownedFields is what one entry of managedFields covers.
type ownedFields struct{ set *fieldpath.Set }

// fieldsOf leaves out the pod template. It gives nothing for a write to the
// status, or for an entry that does not parse.
func fieldsOf(entry metav1.ManagedFieldsEntry) ownedFields {
	set := &fieldpath.Set{}
	if entry.Subresource == "status" || entry.FieldsV1 == nil {
		return ownedFields{set}
	}
	// The template is most of an entry, and parsing it would slow the start of a
	// large fleet by seconds. fieldpath skips a key whose type it does not know.
	text := bytes.ReplaceAll(entry.FieldsV1.GetRawBytes(), []byte(`"f:template":`), []byte(`"-:template":`))
	if set.FromJSON(bytes.NewReader(text)) != nil {
		return ownedFields{&fieldpath.Set{}}
	}
	return ownedFields{set}
}

// under descends to the fields below a path.
func (f ownedFields) under(path ...string) ownedFields {
	for _, name := range path {
		f.set = f.set.WithPrefix(fieldpath.PathElement{FieldName: &name})
	}
	return f
}

// has says whether the field, or any part of it, is owned.
func (f ownedFields) has(name string) bool {
	return f.set.Members.Has(fieldpath.PathElement{FieldName: &name}) || !f.under(name).set.Empty()
}

// hasPart says whether one part of a field is owned: by name, or with the whole field where that is atomic.
func (f ownedFields) hasPart(name, part string) bool {
	parts := f.under(name)
	return parts.has(part) || f.has(name) && parts.set.Empty()
}

// OwnsSpec says that an entry of managedFields covers some part of the spec.
func OwnsSpec(entry metav1.ManagedFieldsEntry) bool { return fieldsOf(entry).has("spec") }

// HasSpec is OwnsSpec with the pod template counted too.
func HasSpec(entry metav1.ManagedFieldsEntry) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec":`))
}
