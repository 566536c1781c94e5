package api

import (
	"context"
	"slices"

	"belljar/app/client"
	"belljar/app/folders"
	"belljar/app/sandbox"
	"belljar/app/settings"
)

// offerFiles is requestApproval for the kind files.
func (s *Server) offerFiles(ctx context.Context, req client.ApprovalRequest) (*body[client.Approval], error) {
	config := s.config()
	if len(req.Paths) == 0 || req.Subject != "" || foldWord(req.Kind) != client.ApprovalFiles {
		return nil, invalidf("The kind files takes paths and no subject, and no other kind takes paths.").WithHint("The owner chooses where the files are saved.")
	}
	if err := settings.DeliveryFiles.Check(config, "The number of files", len(req.Paths)); err != nil {
		return nil, err
	}
	var paths []string
	for _, path := range req.Paths {
		if err := checkGuestPath(path, config); err != nil {
			return nil, err
		}
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (client.Approval, error) {
		files, err := folders.DescribeOffer(ctx, use.Machine.Guest(), paths, config)
		if err != nil {
			return client.Approval{}, err
		}
		return s.Policy.Approvals.Offer(s.guardOf(ctx), callerOf(ctx).Name, req.Reason, files)
	})
}
