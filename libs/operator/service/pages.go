package service

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pageSize = 2000

// ListPages lists without a cache, and calls visit after each page has been read into list.
func ListPages(ctx context.Context, reader client.Reader, list client.ObjectList, visit func(), options ...client.ListOption) error {
	for next := ""; ; {
		// A decoder would otherwise fill the maps of the last page's items again.
		if err := meta.SetList(list, nil); err != nil {
			return err
		}
		list.SetContinue("")
		if err := reader.List(ctx, list, append(options, client.Limit(pageSize), client.Continue(next))...); err != nil {
			return err
		}
		visit()
		next = list.GetContinue()
		if next == "" {
			return nil
		}
	}
}

// pagedSource makes a reflector start from a list, and not from a watch that first sends every object.
// For a custom resource, such a watch takes both the API server and us over twice the CPU time.
type pagedSource struct{ *toolscache.ListWatch }

// IsWatchListSemanticsUnSupported is what a reflector asks.
func (pagedSource) IsWatchListSemanticsUnSupported() bool { return true }

// inPages returns the source with another way to list. That way is given each, which calls visit for every object,
// and has the next page fetched meanwhile. So no more than a few pages are ever held whole.
func inPages(source toolscache.ListerWatcherWithContext, list func(each func(visit func(client.Object)) error) ([]runtime.Object, error)) pagedSource {
	return pagedSource{&toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (_ runtime.Object, err error) {
			whole := &metainternalversion.List{}
			pages := pager.ListPager{PageSize: pageSize, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				page, err := source.ListWithContext(ctx, options)
				if err == nil {
					whole.ResourceVersion = page.(metav1.ListInterface).GetResourceVersion() // All pages are of one snapshot.
				}
				return page, err
			}}
			// The reflector's own options name a version, with which the API server would send all at once.
			whole.Items, err = list(func(visit func(client.Object)) error {
				return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
					visit(object.(client.Object))
					return nil
				})
			})
			return whole, err
		},
	}}
}
