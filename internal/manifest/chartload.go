package manifest

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/pandu-ops/pandu/internal/textfile"
)

// remote reports whether the chart has to be fetched.
func (c Chart) remote() bool { return c.Repo != "" || strings.Contains(c.Chart, "://") }

// chartLoader loads one chart and its dependencies.
type chartLoader struct {
	*renderer
	// paths tells a file of the tree by its first byte, which is all that stays
	// the same when Helm sorts files into subcharts and gives those aliases.
	paths map[*byte]string
	open  []string
}

func (l *chartLoader) pathOf(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	return l.paths[&data[0]]
}

func (l *chartLoader) remoteChart(ctx context.Context, repo, name, version string, at Place) (*chart.Chart, error) {
	data, err := l.fetchChart(ctx, repo, name, version, at)
	if err != nil {
		return nil, err
	}
	return unpack(data, at)
}

func unpack(data []byte, at Place) (*chart.Chart, error) {
	loaded, err := loader.LoadArchive(bytes.NewReader(data))
	if err != nil {
		return nil, badChart(at, err)
	}
	for _, dependency := range loaded.Metadata.Dependencies {
		if !vendored(loaded.Dependencies(), dependency.Name) {
			return nil, at.fault("bad-chart", fmt.Sprintf("The chart %s was packaged without its dependency %s.", loaded.Name(), dependency.Name), "Package it again, after `helm dependency build`.")
		}
	}
	return loaded, nil
}

func badChart(at Place, err error) error {
	return at.fault("bad-chart", fmt.Sprintf("The chart cannot be loaded: %s.", redact(quotedContent.ReplaceAllString(err.Error(), ""))), "Check it with `helm lint`.")
}

func vendored(charts []*chart.Chart, name string) bool {
	return slices.ContainsFunc(charts, func(c *chart.Chart) bool { return c.Name() == name })
}

func (l *chartLoader) localChart(ctx context.Context, name string, at Place) (*chart.Chart, error) {
	if !isDir(l.tree, name) {
		data, err := readFile(l.tree, name, at)
		if err != nil {
			return nil, err
		}
		return unpack(data, Place{File: name})
	}
	if slices.Contains(l.open, name) {
		return nil, at.fault("chart-cycle", "These charts depend on each other: "+strings.Join(l.open, " → ")+" → "+name+".", "Remove this dependency.")
	}
	l.open = append(l.open, name)
	defer func() { l.open = l.open[:len(l.open)-1] }()

	rules := ignore.Empty()
	if data, err := fs.ReadFile(l.tree, path.Join(name, ignore.HelmIgnore)); err == nil {
		if rules, err = ignore.Parse(bytes.NewReader(textfile.Decode(data))); err != nil {
			return nil, badChart(Place{File: path.Join(name, ignore.HelmIgnore)}, err)
		}
	}
	rules.AddDefaults()
	files, err := l.files(name, ".", rules)
	if err != nil {
		return nil, err
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, badChart(Place{File: path.Join(name, chartFile)}, err)
	}
	return loaded, l.addDependencies(ctx, loaded, name)
}

// files stands in for Helm's own reader, which follows links out of the tree.
func (l *chartLoader) files(top, dir string, rules *ignore.Rules) ([]*archive.BufferedFile, error) {
	entries, err := fs.ReadDir(l.tree, path.Join(top, dir))
	if err != nil {
		return nil, unreadable(path.Join(top, dir), Place{File: top}, err)
	}
	var files []*archive.BufferedFile
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		file := path.Join(top, name)
		if own, err := entry.Info(); name == ".git" || err == nil && rules.Ignore(name, own) {
			continue
		}
		if isDir(l.tree, file) {
			below, err := l.files(top, name, rules)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
			continue
		}
		data, err := l.file(file, name)
		if err != nil {
			return nil, err
		}
		files = append(files, &archive.BufferedFile{Name: name, Data: data})
	}
	return files, nil
}

func (l *chartLoader) file(file, name string) ([]byte, error) {
	data, err := readFile(l.tree, file, Place{File: file})
	if err != nil {
		return nil, err
	}
	// Name the file as its own chart does.
	for strings.HasPrefix(name, "charts/") && strings.Count(name, "/") > 1 {
		name = strings.SplitN(name, "/", 3)[2]
	}
	switch name {
	case chartFile, "Chart.lock", "values.yaml", "values.schema.json", "requirements.yaml", "requirements.lock":
		data = textfile.Decode(data)
		if _, err := documentsOf(file, data); err != nil {
			return nil, err
		}
	default:
		data = bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	if len(data) > 0 {
		l.paths[&data[0]] = file
	}
	return data, nil
}

// addDependencies does what `helm dependency build` would, for those not in charts/.
func (l *chartLoader) addDependencies(ctx context.Context, parent *chart.Chart, dir string) error {
	present := slices.Clone(parent.Dependencies())
	for i, wanted := range parent.Metadata.Dependencies {
		if vendored(present, wanted.Name) {
			continue
		}
		at := Place{File: path.Join(dir, chartFile)}
		for _, root := range documents(l.tree, at.File) {
			if entries := list(root, "dependencies"); i < len(entries) {
				at.Line = entries[i].Line
			}
		}
		loaded, err := l.dependency(ctx, wanted, parent.Lock, dir, at)
		if err != nil {
			return err
		}
		if loaded.Name() != wanted.Name || wanted.Version != "" && !chartutil.IsCompatibleRange(wanted.Version, loaded.Metadata.Version) {
			return at.fault("chart-dependency", fmt.Sprintf("The dependency is %s %s, but the chart there is %s %s.", wanted.Name, wanted.Version, loaded.Name(), loaded.Metadata.Version), "Make the two agree.")
		}
		// Several aliases may share one chart.
		if !slices.ContainsFunc(parent.Dependencies(), func(c *chart.Chart) bool {
			return c.Name() == loaded.Name() && c.Metadata.Version == loaded.Metadata.Version
		}) {
			parent.AddDependency(loaded)
		}
	}
	return nil
}

func (l *chartLoader) dependency(ctx context.Context, wanted *chart.Dependency, lock *chart.Lock, dir string, at Place) (*chart.Chart, error) {
	if local, ok := strings.CutPrefix(wanted.Repository, "file://"); ok {
		name, err := l.tree.join(dir, local, at)
		if err != nil {
			return nil, err
		}
		return l.localChart(ctx, name, at)
	}
	if wanted.Repository == "" {
		return nil, at.fault("chart-dependency", fmt.Sprintf("The dependency %s is not in charts/, and has no repository.", wanted.Name), "Commit it there, or name its repository.")
	}
	if lock == nil {
		return l.remoteChart(ctx, wanted.Repository, wanted.Name, wanted.Version, at)
	}
	for _, locked := range lock.Dependencies {
		if locked != nil && locked.Name == wanted.Name && (wanted.Version == "" || chartutil.IsCompatibleRange(wanted.Version, locked.Version)) {
			return l.remoteChart(ctx, wanted.Repository, wanted.Name, locked.Version, at)
		}
	}
	return nil, at.fault("chart-dependency", fmt.Sprintf("Chart.lock has no version of %s that matches %q.", wanted.Name, wanted.Version), "Run `helm dependency update`, and commit Chart.lock.")
}
