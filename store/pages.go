package store

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
)

// bbolt trusts its pages. With a damaged meta page it goes back one commit and
// says nothing, and with a damaged freelist it writes over live pages. So the
// pages are walked here first.
//
// Tx.Check of bbolt 1.5.0 cannot take the place of this. It follows offsets into
// the memory map on a goroutine that no guard reaches, so one flipped bit in a
// branch or a leaf can kill the process at every start. It does not notice the
// step back to an older commit, and it loops over whatever length the freelist's
// page claims to have.
//
// These are the sizes and flags of bbolt's format 2.
const (
	pageHeader   = 16
	elementSize  = 16
	bucketHeader = 16
	metaSummed   = 56

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketEntry  = 0x01
	// longFreelist in a page's count says that the first id is the real count.
	longFreelist = 0xFFFF
)

var native = binary.NativeEndian

// pages accounts for every page of a file. A length that points outside its
// page panics, which the caller's guard reports as damage.
type pages struct {
	file     io.ReaderAt
	pageSize uint64
	claimed  []bool
	advance  func()
}

func damage(what string) error { return fmt.Errorf("%w: %s", errDamaged, what) }

// checkPages says whether each page is in use once, or free.
func checkPages(file io.ReaderAt, fileSize, pageSize uint64, advance func()) error {
	if fileSize < 2*pageSize {
		return damage("it is cut short")
	}
	var root, freelist, count, newest uint64
	for id := range uint64(2) {
		meta := make([]byte, metaSummed+8)
		if _, err := file.ReadAt(meta, int64(id*pageSize+pageHeader)); err != nil {
			return err
		}
		sum := fnv.New64a()
		_, _ = sum.Write(meta[:metaSummed]) // a hash cannot fail
		if sum.Sum64() != native.Uint64(meta[metaSummed:]) {
			return damage("a meta page fails its checksum")
		}
		if commit := native.Uint64(meta[48:]); commit >= newest {
			root, freelist, count, newest = native.Uint64(meta[16:]), native.Uint64(meta[32:]), native.Uint64(meta[40:]), commit
		}
	}
	if count > fileSize/pageSize {
		return damage("it is cut short")
	}
	p := &pages{file, pageSize, make([]bool, count), advance}
	if err := p.claim(0, 2); err != nil {
		return err
	}
	if err := p.tree(root); err != nil {
		return err
	}
	if err := p.freelist(freelist); err != nil {
		return err
	}
	for _, claimed := range p.claimed {
		if !claimed {
			return damage("a page is neither in use nor free")
		}
	}
	return nil
}

func (p *pages) claim(first, count uint64) error {
	for i := range count {
		if id := first + i; id >= uint64(len(p.claimed)) || p.claimed[id] {
			return damage("a page is out of range, or is used twice")
		}
		p.claimed[first+i] = true
	}
	return nil
}

// read claims a page with its overflow, and returns them.
func (p *pages) read(id uint64) ([]byte, error) {
	p.advance()
	if err := p.claim(id, 1); err != nil {
		return nil, err
	}
	page := make([]byte, p.pageSize)
	if _, err := p.file.ReadAt(page, int64(id*p.pageSize)); err != nil {
		return nil, err
	}
	if native.Uint64(page) != id {
		return nil, damage("a page has another's number")
	}
	overflow := uint64(native.Uint32(page[12:]))
	if err := p.claim(id+1, overflow); err != nil || overflow == 0 {
		return page, err
	}
	page = make([]byte, (1+overflow)*p.pageSize)
	_, err := p.file.ReadAt(page, int64(id*p.pageSize))
	return page, err
}

func (p *pages) tree(id uint64) error {
	page, err := p.read(id)
	if err != nil {
		return err
	}
	return p.node(page)
}

func (p *pages) node(page []byte) error {
	kind, count := native.Uint16(page[8:]), uint32(native.Uint16(page[10:]))
	if kind != branchPage && kind != leafPage {
		return damage("a page is of no known kind")
	}
	// Keys and values follow the elements with no gap, which shows a wrong count.
	next := pageHeader + count*elementSize
	for i := range count {
		at := pageHeader + i*elementSize
		element := page[at : at+elementSize]
		var offset, size uint32
		var err error
		if kind == branchPage {
			offset, size = native.Uint32(element), native.Uint32(element[4:])
			err = p.tree(native.Uint64(element[8:]))
		} else {
			keySize, valueSize := native.Uint32(element[8:]), native.Uint32(element[12:])
			offset, size = native.Uint32(element[4:]), keySize+valueSize
			if value := page[next:][keySize:][:valueSize]; native.Uint32(element)&bucketEntry != 0 {
				err = p.bucket(value)
			}
		}
		if err != nil {
			return err
		}
		if at+offset != next {
			return damage("a page's entries do not fit together")
		}
		next += size
	}
	return nil
}

func (p *pages) bucket(value []byte) error {
	if root := native.Uint64(value); root != 0 {
		return p.tree(root)
	}
	return p.node(value[bucketHeader:]) // a small bucket is inline
}

func (p *pages) freelist(id uint64) error {
	page, err := p.read(id)
	if err != nil {
		return err
	}
	if native.Uint16(page[8:]) != freelistPage {
		return damage("the freelist is missing")
	}
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeader:]
	if count == longFreelist {
		count, ids = native.Uint64(ids), ids[8:]
	}
	for i := range count {
		if err := p.claim(native.Uint64(ids[8*i:]), 1); err != nil {
			return err
		}
	}
	return nil
}
