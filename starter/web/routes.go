package web

import "github.com/waybill-etl/waybill/internal/store"

// route is a pattern of http.ServeMux with its handler. With {scope}, the token must also be valid for that pipeline.
type route struct {
	pattern string
	// roles is nil for a route that needs no token.
	roles  []store.Role
	handle func(*request) error
}

func (s *Server) listRoutes() []route {
	var (
		everyone  = []store.Role{store.RoleViewer, store.RoleOperator, store.RoleSender}
		staff     = []store.Role{store.RoleViewer, store.RoleOperator}
		uploaders = []store.Role{store.RoleOperator, store.RoleSender}
		operators = []store.Role{store.RoleOperator}
	)
	return []route{
		{"GET /static/{name}", nil, serveAsset},
		{"GET /login", nil, s.logIn},
		{"POST /logout", nil, s.logOut},
		{"/", everyone, func(*request) error { return errPageNotFound }},

		{"GET /{$}", everyone, s.showOverview},
		{"GET /p/{scope}", staff, s.showPipeline},

		{"GET /p/{scope}/deliveries", staff, s.showDeliveries},
		{"GET /p/{scope}/deliveries/{id}", everyone, s.showDelivery},
		{"GET /p/{scope}/deliveries/{id}/file", everyone, s.downloadDelivery},
		{"POST /p/{scope}/deliveries/{id}/preview", operators, s.previewReview},
		{"POST /p/{scope}/deliveries/{id}/review", operators, s.startReview},

		{"GET /p/{scope}/rejects", staff, s.showRejects},
		{"GET /p/{scope}/rejects.csv", everyone, s.downloadRejects},
		{"POST /p/{scope}/rejects/check", operators, s.checkFixes},
		{"POST /p/{scope}/rejects/apply", operators, s.applyFixes},
		{"POST /p/{scope}/rejects/dismiss", operators, s.dismissRejects},

		{"GET /p/{scope}/lookup", staff, s.showLookup},

		{"GET /p/{scope}/runs", staff, s.showRuns},
		{"POST /p/{scope}/runs", operators, s.startStoredJob},
		{"GET /p/{scope}/runs/{run}", staff, s.showRun},
		{"GET /p/{scope}/runs/{run}/report", staff, s.showReport},

		{"GET /p/{scope}/uploads", uploaders, s.showUploads},
		{"POST /p/{scope}/uploads", uploaders, s.receiveUpload},
		{"GET /p/{scope}/uploads/{id}", everyone, s.showUpload},
		{"GET /p/{scope}/uploads/{id}/rejects.csv", everyone, s.downloadHeldRejects},
		{"GET /p/{scope}/uploads/{id}/file", staff, s.downloadUpload},
		{"POST /p/{scope}/uploads/{id}/retry", operators, s.retryUpload},
		{"POST /p/{scope}/uploads/{id}/discard", operators, s.discardUpload},
		{"GET /p/{scope}/template.csv", []store.Role{store.RoleSender}, s.downloadTemplate},
	}
}
