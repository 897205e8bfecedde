package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/pattern"
)

// Listing describes one unit.
type Listing struct {
	Unit        string      `json:"unit"`
	Kind        config.Kind `json:"kind"`
	Path        string      `json:"path"`
	Environment string      `json:"environment"`
	Production  bool        `json:"production"`
	Owner       string      `json:"owner"`
	Critical    bool        `json:"critical,omitempty"`
	Writer      string      `json:"writer"`
	DependsOn   []string    `json:"dependsOn,omitempty"`
	// Implied is the part of DependsOn that the unit's files show, and the rules do not.
	Implied []string `json:"impliedDependsOn,omitempty"`
	Cluster string   `json:"cluster,omitempty"`
	Target  string   `json:"target,omitempty"`

	// Change is "added", "changed", "moved", "deleted" or "forgotten".
	Change    string `json:"change,omitempty"`
	MovedFrom string `json:"movedFrom,omitempty"`
	// Causes are the changed paths that affect the unit.
	Causes []string `json:"causes,omitempty"`
}

func listingOf(unit config.Unit) Listing {
	var cluster string
	if unit.Kind == config.KindKube {
		cluster = unit.Cluster()
	}
	return Listing{
		Cluster: cluster,
		Unit:    unit.Name, Kind: unit.Kind, Path: unit.Path, Environment: unit.Environment, Production: unit.Production,
		Owner: unit.Owner, Critical: unit.Critical, Writer: cmp.Or(unit.Writer, config.WriterPandu),
		DependsOn: slices.Concat(unit.DependsOn, unit.Implied), Implied: unit.Implied,
	}
}

// Units lists the units of the working tree, so that an edit to pandu.yaml can be
// tried before it is committed. It needs neither Git nor a store.
func Units(ctx context.Context, dir string) (listings []Listing, notes []string, err error) {
	if repo, err := git.Open(ctx, dir); err == nil {
		dir = repo.Root
	}
	tree := os.DirFS(dir)
	rules, _, err := readConfig(tree, dir)
	if err != nil {
		return nil, nil, err
	}
	return newDrivers().list(rules, tree)
}

// list returns the listings even with an error in how the units fit together.
func (d drivers) list(rules *config.Config, tree fs.FS) (listings []Listing, notes []string, err error) {
	units, err := d.resolve(rules, tree)
	if err != nil {
		return nil, nil, err
	}
	sources := make([]driver.Sources, len(units))
	for i, unit := range units {
		kind, err := d.of(unit)
		if err == nil {
			sources[i], err = kind.Sources(tree, unit)
		}
		for _, fault := range diag.All(err) {
			notes = append(notes, fmt.Sprintf("%s cannot be planned: %s: %s", unit.Name, diag.Location(fault.File, fault.Line), fault.Cause))
		}
	}
	imply(units, sources)
	listings = make([]Listing, len(units))
	listed := map[string]bool{}
	for i, unit := range units {
		listings[i], listed[unit.Path] = listingOf(unit), true
		listings[i].Target = sources[i].Target
	}
	for i, entry := range rules.Units {
		if entry.Name == "" && slices.ContainsFunc(rules.Units[:i], func(e config.UnitEntry) bool { return e.Path == entry.Path && e.Name == "" && e.Kind == entry.Kind }) {
			notes = append(notes, fmt.Sprintf("%s: this entry is not used, since an earlier one has its path. Give it a name.",
				diag.Location(config.FileName, rules.Line(fmt.Sprintf("units[%d].path", i)))))
		}
		if !listed[entry.Path] && !slices.ContainsFunc(units, func(u config.Unit) bool { return pattern.Path(entry.Path, u.Path) }) {
			notes = append(notes, fmt.Sprintf("%s: %s matches no directory with files of kind %s, or only modules and examples.",
				diag.Location(config.FileName, rules.Line(fmt.Sprintf("units[%d].path", i))), entry.Path, entry.Kind))
		}
	}
	return listings, notes, errors.Join(cmp.Or(rules.CheckDependencies(units)...), checkOwnership(units, sources))
}

// ChangedUnits lists the units that HEAD affects, against base or else the
// protected branch.
func (p *Pipeline) ChangedUnits(ctx context.Context, base string) ([]Listing, error) {
	snap, err := p.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	head, fork, err := p.headAndFork(ctx, snap.rules, base)
	if err != nil {
		return nil, err
	}
	var trees [2]*git.Tree
	var group errgroup.Group
	for i, commit := range []string{fork, head} {
		group.Go(func() (err error) {
			trees[i], err = p.repo.Tree(ctx, commit)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	proposed, err := p.drivers.readRules(trees[1])
	if err != nil {
		return nil, err
	}
	now, err := p.drivers.newView(trees[1], proposed)
	if err != nil {
		return nil, err
	}
	oldRules, _ := p.drivers.readRules(trees[0]) // Without rules, every unit is new.
	was := p.drivers.lenientView(trees[0], oldRules)

	sources := p.drivers.linkedSources(now.tree, now.units)
	for i := range sources {
		if err := sources[i].err; err != nil {
			return nil, err
		}
	}
	earlier := inParallel(runtime.GOMAXPROCS(0), sources, func(after sourceOrFault) source { return was.counterpart(after.source) })
	listings := []Listing{}
	for i, unit := range now.units {
		before, after := earlier[i], sources[i]
		if before.revision != after.revision {
			listing := listingOf(unit)
			listing.Change, listing.Causes, listing.Target = "added", differingFiles(before, after.source), after.Target
			if old, existed := was.named[unit.Name]; existed {
				if listing.Change = "changed"; !old.Equal(unit) {
					listing.Causes = append(listing.Causes, config.FileName)
				}
			}
			listings = append(listings, listing)
		}
	}
	listings = p.addRemoved(ctx, listings, was, now)
	slices.SortFunc(listings, func(a, b Listing) int { return cmp.Compare(a.Unit, b.Unit) })
	if causes := differingRules(was.rules, now.rules); len(causes) > 0 {
		rules := listingOf(now.rules.config.RulesAsUnit())
		rules.Change, rules.Causes = "changed", causes
		listings = slices.Insert(listings, 0, rules)
	}
	return listings, nil
}

func (p *Pipeline) addRemoved(ctx context.Context, listings []Listing, was, now *view) []Listing {
	for _, unit := range was.units {
		if now.has(unit.Name) {
			continue
		}
		before, listing, newDir := was.sourceOf(unit.Name), listingOf(unit), unit.Path
		listing.Change, listing.Causes = "forgotten", []string{config.FileName}
		if !p.drivers.holds(now.tree)(unit.Kind, unit.Path) {
			listing.Change = "deleted"
			listing.Causes = slices.DeleteFunc(differingFiles(before, source{}), func(name string) bool { return !within(unit.Path, name) })
			newDir = p.renamedTo(ctx, unit.Path, was.tree.Commit, now.tree.Commit)
		}
		if heir := slices.IndexFunc(listings, func(l Listing) bool {
			return l.Change == "added" && l.Target == before.Target && (before.Target != "" && !before.Shared || l.Path == newDir)
		}); heir >= 0 {
			listings[heir].Change, listings[heir].MovedFrom = "moved", unit.Name
			continue
		}
		listings = append(listings, listing)
	}
	return listings
}

func differingRules(a, b ruleSet) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.Files)), maps.Keys(b.Files))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		was, existed := a.Files[name]
		now, exists := b.Files[name]
		return existed == exists && slices.Equal(was, now)
	})
}
