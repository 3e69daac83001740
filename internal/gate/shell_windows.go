package gate

import (
	"context"
	"os/exec"
	"syscall"
)

// shell hands the line to cmd.exe as it is, since that has its own rules of quoting.
func shell(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /s /c "` + line + `"`}
	return cmd
}
