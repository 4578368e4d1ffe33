package verify_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/rsas-feed/rsas/lib/verify"
)

// The examples read small sites from the specification's test vectors, where a
// real program would give a URL. Their heads are old, hence MaxAge.
const (
	vectors = "../../spec/vectors/"
	pin     = "kid k1 ed25519:kMUujYaqPoU6D5cTcAK8xdWSErk9Wma_mC7mt9FmWdY"
	century = 100 * 365 * 24 * time.Hour
)

func ExampleFollow() {
	state, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)
	options := verify.Options{Location: vectors + "plain/site", Pins: []string{pin}, State: state, MaxAge: century}

	// The first poll fails at the third record, so the second starts there.
	for _, failAt := range []int64{2, -1} {
		err := verify.Follow(context.Background(), options, func(r verify.Record) error {
			if r.Position == failAt {
				return errors.New("the database is down")
			}
			fmt.Println(r.Position, r.Title)
			return nil
		})
		fmt.Println("error:", err)
	}
	// Output:
	// 0 Item 0
	// 1 Item 1
	// error: the database is down
	// 2 Item 2
	// 3 Item 3
	// error: <nil>
}

func ExampleFollow_outcomes() {
	options := verify.Options{Location: vectors + "stale/site", Pins: []string{pin}}
	count := 0
	err := verify.Follow(context.Background(), options, func(verify.Record) error {
		count++
		return nil
	})
	switch {
	case errors.Is(err, verify.ErrUnavailable):
		fmt.Println("try again later")
	case errors.Is(err, verify.ErrStale):
		fmt.Println("got", count, "records, but the publisher has stopped")
	case errors.Is(err, verify.ErrRewritten):
		fmt.Println("the publisher signed two histories:", err)
	case err != nil:
		log.Fatal(err)
	}
	// Output: got 4 records, but the publisher has stopped
}

func ExampleFollowBatches() {
	options := verify.Options{Location: vectors + "plain/site", Pins: []string{pin}, MaxAge: century}
	err := verify.FollowBatches(context.Background(), options, 3, func(batch []verify.Record) error {
		fmt.Println(len(batch), "from position", batch[0].Position)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 3 from position 0
	// 1 from position 3
}

func ExampleSources() {
	options := verify.Options{Location: vectors + "with-discovery-and-sources/site", Pins: []string{pin}, MaxAge: century}
	sources, err := verify.Sources(context.Background(), options)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range sources {
		fmt.Println(s.ID, s.Status, s.Tags)
	}
	// Output:
	// s ok [sea]
	// t gone []
}
