package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"

	"github.com/handover-dev/handover/internal/fsm/machine"
)

// The format, version 1:
//
//	meta     "version"           -> "1"
//	states   key                 -> checksum, JSON of fsm.State
//	history  key, 0, sequence    -> checksum, JSON of fsm.Transition
//
// A checksum is the CRC-32C of the record's key and JSON, since bbolt checks
// only its meta pages. It and the sequence number are big-endian.
const formatVersion = 1

// historyLength is how many transitions each workload keeps.
const historyLength = 100

var (
	bucketMeta    = []byte("meta")
	bucketStates  = []byte("states")
	bucketHistory = []byte("history")
	keyVersion    = []byte("version")
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
)

func initialise(tx *bolt.Tx) error {
	for _, name := range [][]byte{bucketMeta, bucketStates, bucketHistory} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	return tx.Bucket(bucketMeta).Put(keyVersion, []byte(strconv.Itoa(formatVersion)))
}

func checksum(key, text []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, text)
}

// encodedChange shares no memory with its Change, so a commit may outlast the call of Save.
type encodedChange struct {
	key string
	// state is nil for a deletion.
	state       []byte
	transitions [][]byte
}

func encodeChange(change Change) (encoded encodedChange, err error) {
	if encoded.key = change.Key; change.State == nil {
		return encoded, nil
	}
	for i := range change.Transitions {
		text, err := json.Marshal(&change.Transitions[i])
		if err != nil {
			return encoded, err
		}
		encoded.transitions = append(encoded.transitions, text)
	}
	encoded.state, err = json.Marshal(change.State)
	return encoded, err
}

func seal(key, text []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, checksum(key, text)), text...)
}

func decode[T machine.State | machine.Transition](key, record []byte) (value T, err error) {
	if len(record) < crc32.Size || binary.BigEndian.Uint32(record) != checksum(key, record[crc32.Size:]) {
		return value, fmt.Errorf("%w: a record fails its checksum", errDamaged)
	}
	if err := json.Unmarshal(record[crc32.Size:], &value); err != nil {
		return value, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return value, nil
}

// readAll checks the version and every record.
func readAll(tx *bolt.Tx, states map[string]machine.State, advance func()) error {
	var version int
	if meta := tx.Bucket(bucketMeta); meta != nil {
		version, _ = strconv.Atoi(string(meta.Get(keyVersion)))
	}
	if version > formatVersion {
		return fmt.Errorf("format %d is newer than %d: %w; run that release, or use another --state-dir", version, formatVersion, errNewer)
	}
	if version != formatVersion || tx.Bucket(bucketStates) == nil || tx.Bucket(bucketHistory) == nil {
		return fmt.Errorf("%w: it lacks its version or a bucket", errDamaged)
	}
	if err := eachRecord(tx.Bucket(bucketStates), advance, func(key, record []byte) error {
		state, err := decode[machine.State](key, record)
		if err == nil {
			states[string(key)] = state
		}
		return err
	}); err != nil {
		return err
	}
	return eachRecord(tx.Bucket(bucketHistory), advance, func(key, record []byte) error {
		_, err := decode[machine.Transition](key, record)
		return err
	})
}

// eachRecord also looks each key up, since a walk does not read the keys of branch pages.
func eachRecord(bucket *bolt.Bucket, advance func(), visit func(key, record []byte) error) error {
	return bucket.ForEach(func(key, record []byte) error {
		advance()
		if bucket.Get(key) == nil {
			return damage("a record cannot be found by its key")
		}
		return visit(key, record)
	})
}

func put(tx *bolt.Tx, change encodedChange) error {
	states, history := tx.Bucket(bucketStates), tx.Bucket(bucketHistory)
	if states == nil || history == nil {
		return fmt.Errorf("%w: it lacks a bucket", errDamaged)
	}
	key := []byte(change.key)
	if change.state == nil {
		if err := states.Delete(key); err != nil {
			return err
		}
		return trimHistory(history, change.key, 0)
	}
	if err := states.Put(key, seal(key, change.state)); err != nil || len(change.transitions) == 0 {
		return err
	}
	for _, text := range newTransitions(history, change) {
		sequence, err := history.NextSequence()
		if err != nil {
			return err
		}
		numbered := binary.BigEndian.AppendUint64(historyPrefix(change.key), sequence)
		if err := history.Put(numbered, seal(numbered, text)); err != nil {
			return err
		}
	}
	return trimHistory(history, change.key, historyLength)
}

// newTransitions leaves out what a save that was given up has stored after all.
func newTransitions(history *bolt.Bucket, change encodedChange) [][]byte {
	keys := historyKeys(history, change.key)
	if len(keys) == 0 {
		return change.transitions
	}
	last := keys[len(keys)-1]
	record := history.Get(last)
	stored := slices.IndexFunc(change.transitions, func(text []byte) bool { return bytes.Equal(record, seal(last, text)) })
	return change.transitions[stored+1:]
}

func historyPrefix(key string) []byte { return append([]byte(key), 0) }

func historyKeys(history *bolt.Bucket, key string) [][]byte {
	var keys [][]byte
	prefix, cursor := historyPrefix(key), history.Cursor()
	for k, _ := cursor.Seek(prefix); bytes.HasPrefix(k, prefix); k, _ = cursor.Next() {
		keys = append(keys, bytes.Clone(k))
	}
	return keys
}

func trimHistory(history *bolt.Bucket, key string, keep int) error {
	keys := historyKeys(history, key)
	for _, k := range keys[:max(0, len(keys)-keep)] {
		if err := history.Delete(k); err != nil {
			return err
		}
	}
	return nil
}

func readHistory(tx *bolt.Tx, key string) ([]machine.Transition, error) {
	history := tx.Bucket(bucketHistory)
	transitions := []machine.Transition{}
	for _, k := range historyKeys(history, key) {
		transition, err := decode[machine.Transition](k, history.Get(k))
		if err != nil {
			return nil, err
		}
		transitions = append(transitions, transition)
	}
	return transitions, nil
}
