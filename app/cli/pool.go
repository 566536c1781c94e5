package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/settings"
)

func (a *app) poolCommand() *cobra.Command {
	names := firstOnly(fromDaemon(poolNames))
	return parent("pool", "Keep sandboxes running until they are asked for",
		a.setPoolCommand(),
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the pools", Args: cobra.NoArgs, RunE: withDaemon(a.listPools)},
		&cobra.Command{
			Use: "show POOL", Short: "Show one pool", Args: cobra.ExactArgs(1), ValidArgsFunction: names,
			RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
				return a.printPool(c.Pool(ctx, args[0]))
			}),
		},
		&cobra.Command{
			Use: "rm POOL", Short: "Delete a pool, but no sandbox that was taken from it", Args: cobra.ExactArgs(1), ValidArgsFunction: names,
			RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
				if err := c.DeletePool(ctx, args[0]); err != nil {
					return err
				}
				return a.result(map[string]string{"deleted": args[0]}, "Deleted the pool %s.", args[0])
			}),
		})
}

func (a *app) setPoolCommand() *cobra.Command {
	var pool client.PoolRequest
	cmd := &cobra.Command{
		Use:               "set POOL",
		Short:             "Make or replace a pool",
		Long:              "Make or replace a pool, which fills in the background. With --agents, agent tokens can take from it.",
		Example:           "  belljar pool set tests --size 2 --max 6 --profile offline\n  belljar run --pool tests -- uname -a",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstOnly(fromDaemon(poolNames)),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if pool.Sandbox, err = wholeRequest(ctx, c, pool.Sandbox); err != nil {
				return err
			}
			pool.Sandbox.Credentials = nil // A pool is stored, and they never are.
			if err := a.pullPrivate(ctx, c, pool.Sandbox.Image); err != nil {
				return err
			}
			if err := a.pullSidecars(ctx, c, pool.Sandbox); err != nil {
				return err
			}
			return a.printPool(c.SetPool(ctx, args[0], pool))
		}),
	}
	addCreateFlags(cmd, &pool.Sandbox)
	addKeepingFlags(cmd, &pool.Sandbox)
	f := cmd.Flags()
	f.IntVar(&pool.Size, "size", 1, "keep `N` sandboxes ready")
	f.IntVar(&pool.Max, "max", 0, "grow to `N` under demand (default: the size)")
	for _, name := range []string{"name", "pool", "from"} {
		_ = f.MarkHidden(name) // The daemon says why a pool has none of these.
	}
	return cmd
}

var poolHeadings = []string{"NAME", "READY", "SIZE", "MAX", "PROFILE", "AGENTS", "PROBLEM"}

func poolRow(p client.Pool) []string {
	return []string{
		p.Name, fmt.Sprintf("%d of %d", p.Ready, p.Wanted), strconv.Itoa(p.Size), strconv.Itoa(p.Max),
		p.Sandbox.Profile, yesNo(p.Sandbox.Agents), p.Problem,
	}
}

func (a *app) printPool(p *client.Pool, err error) error {
	if err != nil {
		return err
	}
	return a.table(p, [][]string{poolHeadings, poolRow(*p)})
}

func (a *app) listPools(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.Pools(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{poolHeadings}
	for _, p := range list.Pools {
		rows = append(rows, poolRow(p))
	}
	return a.table(list, rows)
}

func poolNames(ctx context.Context, c *client.Client) ([]string, error) {
	list, err := c.Pools(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, p := range list.Pools {
		names = append(names, p.Name)
	}
	return names, nil
}

// grantsBefore returns the grants that a request would get without the flags that add to them.
func grantsBefore(ctx context.Context, c *client.Client, config *settings.Config, r client.CreateRequest) (*client.Profile, error) {
	if r.Pool == "" || r.Profile != "" {
		return c.Profile(ctx, at(r.On, config.Defaults(r).Profile))
	}
	pool, err := c.Pool(ctx, at(r.On, r.Pool))
	if err != nil {
		return nil, err
	}
	p, err := c.Profile(ctx, at(r.On, pool.Sandbox.Profile))
	if err != nil {
		return nil, err
	}
	p.Network = *cmp.Or(pool.Sandbox.Network, &p.Network)
	if pool.Sandbox.Secrets != nil {
		p.Secrets = pool.Sandbox.Secrets
	}
	if pool.Sandbox.Folders != nil {
		p.Folders = pool.Sandbox.Folders
	}
	return p, nil
}

func (a *app) templatesCommand() *cobra.Command {
	return &cobra.Command{
		Use: "templates", Short: "List the saved desktops that sandboxes start from", Args: cobra.NoArgs,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			list, err := c.Templates(ctx)
			if err != nil {
				return err
			}
			rows := [][]string{{"IMAGE", "CPUS", "MEMORY", "DISK", "SCREEN", "READY", "LAST USED"}}
			for _, t := range list.Templates {
				rows = append(rows, []string{
					t.Image, strconv.Itoa(t.CPUs), fmt.Sprintf("%d MiB", t.MemoryMB), fmt.Sprintf("%d GiB", t.DiskGB),
					fmt.Sprintf("%dx%d", t.Screen.Width, t.Screen.Height), yesNo(t.Ready), localTime(t.UsedAt),
				})
			}
			return a.table(list, rows)
		}),
	}
}
