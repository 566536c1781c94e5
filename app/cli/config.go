package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"belljar/app/home"
	"belljar/app/settings"
)

func (a *app) configCommand() *cobra.Command {
	return parent("config", "Read or change settings; needs no daemon",
		&cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List every setting", Args: cobra.NoArgs, RunE: withHome(a.listSettings)},
		settingCommand("get KEY", "Print a setting's value", 1, a.getSetting),
		settingCommand("set KEY VALUE", "Change a setting in config.toml", 2, a.setSetting),
		settingCommand("unset KEY", "Take a setting out of config.toml", 1, a.unsetSetting),
		&cobra.Command{Use: "path", Short: "Print where config.toml is", Args: cobra.NoArgs, RunE: withHome(func(h home.Home, _ []string) error {
			return a.result(map[string]string{"path": h.Config()}, "%s", h.Config())
		})})
}

// withHome makes a command's body from one that works on the home's files.
func withHome(run func(h home.Home, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		h, err := home.Default()
		if err != nil {
			return err
		}
		return run(h, args)
	}
}

func settingCommand(use, short string, arguments int, run func(home.Home, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(arguments), ValidArgsFunction: firstOnly(completeSetting), RunE: withHome(run)}
}

func completeSetting(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var keys []string
	for _, s := range settings.All() {
		keys = append(keys, cobra.CompletionWithDesc(s.Key, s.Meaning))
	}
	return startingWith(keys, typed), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) listSettings(h home.Home, _ []string) error {
	config, err := settings.Load(h.Config())
	if err != nil {
		return err
	}
	values := config.List()
	rows := [][]string{{"KEY", "VALUE", "FROM", "MEANING"}}
	for _, v := range values {
		rows = append(rows, []string{v.Key, fmt.Sprint(v.Value), v.Source, v.Meaning})
	}
	return a.table(map[string]any{"settings": values}, rows)
}

func readSetting(h home.Home, key string) (settings.Value, error) {
	config, err := settings.Load(h.Config())
	if err != nil {
		return settings.Value{}, err
	}
	return config.Get(key)
}

func (a *app) getSetting(h home.Home, args []string) error {
	v, err := readSetting(h, args[0])
	if err != nil {
		return err
	}
	return a.result(v, "%v", v.Value)
}

func (a *app) setSetting(h home.Home, args []string) error {
	if err := h.Create(); err != nil {
		return err
	}
	if err := settings.Set(h.Config(), args[0], args[1]); err != nil {
		return err
	}
	return a.confirmSetting(h, args[0])
}

func (a *app) unsetSetting(h home.Home, args []string) error {
	if err := settings.Unset(h.Config(), args[0]); err != nil {
		return err
	}
	if _, err := settings.Find(args[0]); err != nil {
		return a.result(map[string]string{"removed": args[0]}, "Removed %s, which is not a setting.", args[0])
	}
	return a.confirmSetting(h, args[0])
}

// confirmSetting prints the value now in force, which may not be the file's.
func (a *app) confirmSetting(h home.Home, key string) error {
	v, err := readSetting(h, key)
	if err != nil {
		a.note("The change is saved, but the settings cannot be used yet.")
		return err
	}
	if v.Source == settings.FromEnvironment {
		a.note("A variable in the environment overrides config.toml.")
	}
	return a.result(v, "%s = %v (%s)", v.Key, v.Value, v.Source)
}
