package config

// lineIndex maps a key's path, such as "units[2].owner", to its line.
type lineIndex map[string]int
