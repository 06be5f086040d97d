package intake

import (
	"context"
	"errors"
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/core/keys"
	"github.com/undercover/undercover/internal/hub/store"
)

// claimTries bounds how often a request goes on after finding keys taken. Each try settles those, so it takes a race to need another.
const claimTries = 20

func (it *item) hasOwnKey() bool { return it.job.Key != "" && !it.inBatch }

// repeats gives the item the job that an earlier event with its key has made.
func (it *item) repeats(spec *job.Spec, first *job.Job) {
	it.spec, it.job = spec, first
	it.receipt.ID, it.receipt.Status, it.receipt.Duplicate, it.receipt.accepted = first.ID, first.State.Status, true, first
}

// distinct makes the items' claims, and returns the first item with each key. Once those are stored, settle sees to the others.
func distinct(items []*item) (firsts []*item, settle func()) {
	byName, repeating := map[string]*item{}, map[*item]*item{}
	for _, it := range items {
		if it.hasOwnKey() {
			if it.claim == nil {
				it.claim = new(keys.For(it.spec.Owner(), it.scope, it.job.Key))
			}
			if first := byName[it.claim.Name]; first != nil {
				repeating[it] = first
				continue
			}
			byName[it.claim.Name] = it
		}
		firsts = append(firsts, it)
	}
	return firsts, func() {
		for it, first := range repeating {
			it.repeats(first.spec, first.job)
		}
	}
}

// claimsOf returns those of items whose jobs have their ids.
func claimsOf(items []*item) (claims []keys.Claim) {
	for _, it := range items {
		if it.claim != nil {
			it.claim.Job = it.job.ID
			claims = append(claims, *it.claim)
		}
	}
	return claims
}

func unrepeated(items []*item) []*item {
	return slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return it.receipt.Duplicate })
}

// claiming calls write, which must name the items' jobs and store them with their claims, until no key of
// theirs is taken. Each time it leaves out the items that have turned out to be duplicates.
func (in *Intake) claiming(ctx context.Context, items []*item, write func([]*item) error) error {
	for range claimTries {
		if items = unrepeated(items); len(items) == 0 {
			return nil
		}
		if err := write(items); !keys.Taken(err) {
			return err
		}
		if err := in.meetHolders(ctx, items); err != nil {
			return err
		}
	}
	return keys.ErrTaken
}

// meetHolders makes a duplicate of each item whose key a job has. Where the job isn't there, the item's claim replaces it.
func (in *Intake) meetHolders(ctx context.Context, items []*item) error {
	holders, err := in.store.Holders(ctx, claimsOf(items))
	if err != nil {
		return err
	}
	// Events that are sent again together were often stored together.
	read := map[string]*job.Run{}
	for _, holder := range holders {
		it := items[slices.IndexFunc(items, func(it *item) bool { return it.claim.Name == holder.Name })]
		run := read[job.Home(holder.Job)]
		if run == nil || run.Find(holder.Job) == nil || run.Find(holder.Job).State.Moved {
			record, _, err := in.store.Find(ctx, holder.Job)
			if errors.Is(err, store.ErrNoJob) {
				it.claim.Replaces = holder.Claimed
				continue
			} else if err != nil {
				return err
			}
			run, read[record.Run.WorkflowID()] = record.Run, record.Run
		}
		it.repeats(&run.Spec, run.Find(holder.Job))
	}
	return nil
}
