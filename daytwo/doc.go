// Package daytwo looks for breaches of the provider's promise in random histories of ordinary edits.
//
// A seed gives a governed stack, on S3 Tables or for two seeds in seven in a general bucket, and
// a few steps, each an edit under a manoeuvre. A real CLI applies them through
// a proxy, which holds the reply to each write while it asks the sandbox who can read which cells. Every cell
// has a value of its own, so it is known again after a rename, a replacement or a copy into a view. The oracle
// works out from the configuration alone what each role may read, and shares no code with the provider.
// Once an edit has settled, nobody may read more than the configuration gives, or less than its grants give.
//
// Where the stack shares something, another account applies a stack of its own after each of the owner's applies,
// and one of its roles is watched too.
//
// The configurations are a careful user's, because a provider cannot order resources: a tag comes before the
// wider tag or the grant that it limits, and an edit is settled or taken back before the next one is made.
//
// To add a type that governs access, write a rule and list it in ruleKinds. It is then built, edited, replaced
// and moved like the others. To add an edit or a manoeuvre, list a function in edits or manoeuvres.
//
// These variables steer it; make day-two sets them:
//
//	LAKEHOUSE_HISTORIES  how many histories to run; a small fixed sample by default
//	LAKEHOUSE_SEED       the seed of the first; the others count up from it
//	LAKEHOUSE_SHRINK     how many kinds of failure to shrink
//	LAKEHOUSE_PROVIDER   another build of the provider to run
package daytwo
