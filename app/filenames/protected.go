package filenames

import (
	"path"
	"regexp"
	"strings"
)

// kind is a family of files that run by themselves. Its lists are of keys,
// parted by spaces.
type kind struct {
	what string
	// anywhere are names of a file, or of a folder with all that is in it.
	anywhere string
	// files, starts and extensions match a file's own name only.
	files, starts, extensions string
}

const toolConfig = "a tool's configuration, which runs as a program"

// scriptedConfig matches vite.config.ts, webpack.config.prod.js, karma.conf.js and .mocharc.cjs.
var scriptedConfig = regexp.MustCompile(`(.\.conf(ig)?|^\..+rc)(\.[^.]+)*\.([cm]?[jt]s|[jt]sx|coffee)$`)

var kinds = []kind{
	{
		what:     "a git hook or setting",
		anywhere: ".git .githooks .husky .hg .svn .jj .sl .bzr .lefthook",
		// A file named HEAD makes its folder a repository, with a config of its own.
		files:  "head .gitconfig .gitattributes .gitmodules .lfsconfig .pre-commit-config.yaml .pre-commit-config.yml .overcommit.yml",
		starts: "lefthook. lefthook-local. .lefthook. .huskyrc .lintstagedrc lint-staged.config. .simple-git-hooks",
	},
	{
		what:       "an editor's task or setting",
		anywhere:   ".vscode .vs .idea .run .zed .fleet .helix .theia .devcontainer .vim .emacs.d .settings .externaltoolbuilders",
		files:      ".devcontainer.json .gitpod.yml .exrc .vimrc _vimrc .lvimrc .nvimrc .nvim.lua .lazy.lua .emacs .dir-locals.el .project .gdbinit .lldbinit",
		extensions: ".code-workspace .sublime-project .sublime-build .iml .ipr",
	},
	{
		what:     "an agent's or MCP server's configuration",
		anywhere: ".claude .claude-plugin .codex .cursor .gemini .windsurf .codeium .continue .cline .clinerules .roo .kiro .amazonq .junie .opencode .agents .mcp",
		files: "mcp.json .mcp.json mcp_config.json mcp_settings.json cline_mcp_settings.json claude_desktop_config.json .claude.json " +
			"claude.md claude.local.md agents.md agents.override.md agent.md gemini.md skill.md .cursorrules .windsurfrules .roomodes opencode.json opencode.jsonc",
		starts: ".aider",
	},
	{
		what:     "a shell's or the desktop's start-up file",
		anywhere: ".config .local .ssh .direnv .oh-my-zsh autostart launchagents launchdaemons windowspowershell",
		files: ".profile .login .logout .cshrc .tcshrc .kshrc .zshrc .zshenv .zprofile .zlogin .zlogout .inputrc .tmux.conf .pam_environment " +
			".xinitrc .xprofile .xsession .xsessionrc config.fish .envrc mise.toml .mise.toml .rprofile .irbrc .pythonrc crontab .forward",
		starts: ".bash",
	},
	{
		what:     "a CI workflow",
		anywhere: ".github .gitlab .gitea .forgejo .circleci .buildkite .woodpecker .teamcity .ci",
		files:    ".travis.yml .drone.yml .cirrus.yml .woodpecker.yml appveyor.yml .appveyor.yml bitbucket-pipelines.yml cloudbuild.yaml buildspec.yml action.yml action.yaml",
		starts:   ".gitlab-ci. azure-pipelines. jenkinsfile",
	},
	{
		what:     "a package's or build's script",
		anywhere: ".cargo .yarn .mvn .gradle .bundle .bin",
		files: "package.json .npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs .pnp.cjs bunfig.toml deno.json deno.jsonc binding.gyp composer.json " +
			"setup.py setup.cfg pyproject.toml conftest.py sitecustomize.py usercustomize.py tox.ini noxfile.py pip.conf " +
			"makefile gnumakefile justfile .justfile taskfile.yml taskfile.yaml cmakelists.txt build.rs cargo.toml rust-toolchain rust-toolchain.toml " +
			"gemfile rakefile podfile vagrantfile pom.xml gradlew mvnw gradle-wrapper.properties build.gradle.kts settings.gradle.kts package.swift",
		starts:     ".eslintrc eslint.config. prettier.config. gulpfile. gruntfile.",
		extensions: ".pth .gemspec .gradle .csproj .vbproj .fsproj .vcxproj .targets .props .pbxproj",
	},
	{
		what:     toolConfig,
		anywhere: ".storybook .vitepress .vuepress",
		files: "conf.py fabfile.py dodo.py hatch_build.py gunicorn.conf.py sconstruct sconscript snakefile meson.build build.zig build.sbt mix.exs " +
			"brewfile guardfile fastfile dangerfile capfile tiltfile config.ru .php-cs-fixer.php .php-cs-fixer.dist.php",
		starts: "gatsby-config. gatsby-node. knexfile. dangerfile. plopfile. jakefile. vitest.workspace.",
	},
	{
		what: "a document that can hold macros",
		extensions: ".docm .dotm .xlsm .xlsb .xltm .xlam .xla .xlm .pptm .potm .ppsm .ppam .ppa .sldm .vsdm .vssm .vstm " +
			".doc .dot .xls .xlt .ppt .pps .mdb .mde .accdb .accde .ade .adp .slk .iqy .one .oxt",
	},
	{
		what:  "a shortcut",
		files: "desktop.ini autorun.inf .directory",
		extensions: ".lnk .url .scf .pif .website .library-ms .search-ms .searchconnector-ms .settingcontent-ms .appref-ms .theme .themepack .rdp " +
			".desktop .webloc .inetloc .fileloc .terminal",
	},
	{
		what: "a program",
		extensions: ".exe .com .scr .dll .sys .cpl .ocx .msi .msp .msc .msix .appx .application .bat .cmd .ps1 .psm1 .psd1 .vbs .vbe .jse .wsf .wsh .hta " +
			".reg .inf .chm .xll .jar .jnlp .pyw .sh .bash .zsh .fish .csh .run .appimage .so .dylib .deb .rpm .pkg .dmg .command .tool .scpt .applescript .mobileconfig",
	},
}

// bundles are the endings of folders that macOS runs, or that git takes for a repository.
var bundles = map[string]string{".app": "a program", ".workflow": "a program", ".scptd": "a program", ".git": "a git hook or setting"}

var (
	protectedAnywhere   = index(func(k kind) string { return k.anywhere })
	protectedFiles      = index(func(k kind) string { return k.files })
	protectedExtensions = index(func(k kind) string { return k.extensions })
	protectedStarts     = func() (starts [][2]string) {
		for _, k := range kinds {
			for start := range strings.FieldsSeq(k.starts) {
				starts = append(starts, [2]string{start, k.what})
			}
		}
		return starts
	}()
)

func index(list func(kind) string) map[string]string {
	what := map[string]string{}
	for _, k := range kinds {
		for key := range strings.FieldsSeq(list(k)) {
			what[key] = k.what
		}
	}
	return what
}

// ProtectedFolder says what all the files under dir are, as in "a CI workflow",
// if they can run by themselves. Otherwise it returns "".
func ProtectedFolder(dir string) string {
	key := Key(dir)
	if strings.Contains(key+"/", "start menu/programs/") {
		return protectedAnywhere["autostart"]
	}
	for part := range strings.SplitSeq(key, "/") {
		if what := protectedAnywhere[part]; what != "" {
			return what
		}
		if what := bundles[path.Ext(part)]; what != "" {
			return what
		}
	}
	return ""
}

// Protected is ProtectedFolder for a file.
func Protected(p string) string {
	if what := ProtectedFolder(p); what != "" {
		return what
	}
	name := Key(path.Base(p))
	if what := protectedFiles[name]; what != "" {
		return what
	}
	for _, start := range protectedStarts {
		if strings.HasPrefix(name, start[0]) {
			return start[1]
		}
	}
	if scriptedConfig.MatchString(name) {
		return toolConfig
	}
	return protectedExtensions[path.Ext(name)]
}
