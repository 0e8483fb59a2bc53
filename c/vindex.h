// vindex: an on-disk nearest-neighbour index for dissimilarities that are expensive and often no metric.
// This file is generated from c/src and c/cbindgen.toml.
//
// Defaults. A field that is 0 or NULL has its default, so start each struct as {0}. `options` and `progress`
// may be NULL. Texts are UTF-8 and end with a 0.
//
// Ownership. What you pass in stays yours, and is not used after the call, except a measure's `distance` and
// `user`. What comes back through a last argument is yours to give to the function that is named there, and
// never to free(). After a failure it is NULL.
//
// Errors. A function that can fail returns a status, and vindex_message() then has the cause. No panic leaves
// the library. A callback has to return: no exception and no longjmp may pass through vindex.
//
// Threads. Any number may use one index at once, for queries and for changes. Changes take turns, among
// processes too, and each is all or nothing and on disk when it returns. A query sees one whole commit, and
// waits for no change. A callback must not change the index that called it.
//
// fork(). A child can query, also through its parent's handle, and then works on one core a thread. If the
// parent had built or changed any index, the child's builds and changes fail with VINDEX_BAD_REQUEST.

#ifndef VINDEX_H
#define VINDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call has ended. After any but `VINDEX_OK`, the index is as it was.
typedef enum vindex_status {
  // It is done.
  VINDEX_OK = 0,
  // The system refused a read or a write.
  VINDEX_IO = 1,
  // An object, its id, its meta or its hint is faulty.
  VINDEX_BAD_INPUT = 2,
  // An argument or an option is.
  VINDEX_BAD_REQUEST = 3,
  // An id is not in the index.
  VINDEX_NOT_FOUND = 4,
  // The folder holds no index, holds one already, or holds one of a later release.
  VINDEX_WRONG_FOLDER = 5,
  // The index's files are damaged.
  VINDEX_DAMAGED = 6,
  // The measure failed on a pair.
  VINDEX_MEASURE_FAILED = 7,
  // The measure is not what the index was built with, or what it was declared to be.
  VINDEX_WRONG_MEASURE = 8,
  // The progress callback has stopped the work.
  VINDEX_CANCELLED = 9,
  // A fault in vindex itself.
  VINDEX_INTERNAL = 10,
} vindex_status;

// An open index.
typedef struct vindex_index vindex_index;

// One object of an answer.
typedef struct vindex_neighbor {
  // Its id.
  const char *id;
  // Its label, or NULL.
  const char *label;
  // Its distance from the query, or under a similarity its score. NaN if it was ranked without being measured.
  double distance;
  // From 0 to 1 in a re-ranked answer, and else NaN.
  double relevance;
} vindex_neighbor;

// The result of a query.
typedef struct vindex_answer {
  // The nearest first, and ties in the order of input.
  const struct vindex_neighbor *neighbors;
  // Their number.
  size_t count;
  // The calls to the measure that it took.
  uint64_t calls;
  // Whether this is certainly the true answer.
  bool exact;
  // The objects that might have been in it, and were passed over since their pairs failed.
  size_t failed;
} vindex_answer;

// An object, with what an index keeps beside it.
typedef struct vindex_entry {
  // Unique in an index, not empty, and on one line. A query needs none.
  const char *id;
  // Under a callback, any bytes. Under `edit`, a text; under `shape`, `color`, `photo` and `mesh`, the content
  // of a file; under `l2`, `l1`, `cosine`, `dtw` and `emd` of histograms, an array of double.
  const void *data;
  // Its size in bytes.
  size_t size;
  // Under a built-in measure, the data is a JSON record instead, such as `{"points": [[0, 1], [2, 3]]}`.
  bool is_json;
  // Its class. NULL and "" are none.
  const char *label;
  // Any JSON value, or NULL.
  const char *meta;
  // A cheap vector whose Euclidean distances roughly follow the measure, or NULL.
  const float *hint;
  // The number of its values, which is the same for all objects.
  size_t hint_length;
} vindex_entry;

// Compares `a`, which is the query, with `b`. It sets `*result` and returns 0, or returns any other number to
// fail. The objects are valid during the call, are aligned for any type, and have a 0 after their end.
// A pair that does not match at all has the result INFINITY, or under `similarity` -INFINITY.
typedef int (*vindex_distance)(void *user, const void *a, size_t a_size, const void *b, size_t b_size, double *result);

// How objects are compared.
typedef struct vindex_measure {
  // With no `distance`, a built-in measure, such as "edit" or "dtw:window=5". Otherwise what the index knows
  // the callback by. Put a version in it, and change that with the measure.
  const char *name;
  // Gives 0 for the same and more for less alike, or under `similarity` a score.
  vindex_distance distance;
  // Is passed to it. It has to stay valid until the build returns, or the index is closed.
  void *user;
  // It is a metric, which makes exact queries cheap. This and the next two count at a build, which checks them.
  bool metric;
  // It gives the same both ways, so that one call serves both.
  bool symmetric;
  // It gives scores of any sign, of which more is nearer.
  bool similarity;
  // It may run on vindex's threads, on several at once. Otherwise it runs only on threads that call vindex.
  bool concurrent;
  // About how long a call takes, or 0 if that is long or unknown. Where calls take microseconds, a query saves
  // time and not calls. It needs `concurrent`.
  double seconds_per_call;
  // It also sets `result[1]`, to the result for `b` and `a`. This counts at a build.
  bool both_ways;
  // How often a call that fails is tried again, with growing pauses.
  uint32_t retries;
  // A pair that still fails is recorded for `vindex_failed`, and passed over. Otherwise it stops the work.
  bool skip_failed;
  // The calls to keep under way, each on a thread of its own, if calls mostly wait. It needs `concurrent`.
  size_t parallel_calls;
} vindex_measure;

// The settings of a build, as those of `vindex build`.
typedef struct vindex_build_options {
  // Replaces an index that is there. That stays until the new one is whole.
  bool force;
  // The number of vantage objects; 16 by default.
  size_t vantages;
  // How they are chosen, such as "maximin"; "sfloo" by default.
  const char *strategy;
  // The objects among which all pairs are measured, to choose from; 300 by default.
  size_t sample;
  // The most calls per object; 200 by default, or about 50 with good hints.
  size_t build_budget;
  // The seed of all random choices.
  uint64_t seed;
  // Does without hints, those of a built-in measure included.
  bool no_hints;
  // Stores the objects, and measures nothing but its checks. A query then measures every object.
  bool lazy;
} vindex_build_options;

// Callbacks for one call, of which either may be NULL. They run only on the thread that made the call, and
// their texts are valid while they run.
typedef struct vindex_progress {
  // Runs at the start, and then up to 20 times a second. A `total` of 0 is unknown. Returning false stops the
  // work with `VINDEX_CANCELLED`; the same call then goes on later with what has been measured.
  bool (*step)(void *user, const char *stage, uint64_t done, uint64_t total);
  // Gets advice, a sentence at a time, such as what a build will cost.
  void (*notice)(void *user, const char *message);
  // Is passed to both.
  void *user;
} vindex_progress;

// What a query looks for. With none of `exact`, `recall` and `budget`, its answer is exact under a metric,
// and has a recall of 0.99 otherwise.
typedef struct vindex_query_options {
  // The number of neighbours. 0 is 10, or with a limit all.
  size_t k;
  // The true answer. Under a measure that is no metric, that takes a call for every object.
  bool exact;
  // The share of the true answer to find, on average.
  double recall;
  // The most calls.
  size_t budget;
  // Whether `limit` counts.
  bool has_limit;
  // The largest distance, or under a similarity the least score.
  double limit;
  // Only objects with this label, or NULL.
  const char *label;
  // Only objects whose meta meets all of these, such as "year>=2020".
  const char *const *conditions;
  // Their number.
  size_t condition_count;
  // Orders by the structure of the neighbourhood too, for more of the query's own kind.
  bool rerank;
  // Takes a hint that leads to nothing as proof that nothing is there.
  bool trust_hints;
} vindex_query_options;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Frees an answer, with all that it points to. NULL is fine.
void vindex_answer_free(struct vindex_answer *answer);

// Frees an entry from `vindex_get`, with all that it points to. NULL is fine.
void vindex_entry_free(struct vindex_entry *entry);

// Builds an index of `count` entries, which may be none, in the folder `path`. A build that fails or is
// stopped keeps its calls, and goes on where it was when it is run again.
enum vindex_status vindex_build(const char *path,
                                const struct vindex_measure *measure,
                                const struct vindex_entry *entries,
                                size_t count,
                                const struct vindex_build_options *options,
                                const struct vindex_progress *progress);

// Opens the index in the folder `path`, for `vindex_close` to close. `measure` may be NULL for a built-in one.
// Another measure than the build's is refused: by its name, and by three known pairs. Those are measured
// in this call, or else in the first that needs the measure.
enum vindex_status vindex_open(const char *path, const struct vindex_measure *measure, struct vindex_index **index);

// Closes an index, once no other call is using it. Answers and entries outlive it. NULL is fine.
void vindex_close(struct vindex_index *index);

// The number of objects; 0 for NULL.
size_t vindex_count(const struct vindex_index *index);

// Moves on to the latest commit. Changes through this handle show at once, and those of others after this.
enum vindex_status vindex_refresh(const struct vindex_index *index);

// Adds `count` entries, all or none. An id that is there already is an error, unless `replace` is set.
// The object then keeps its label and its meta where the new entry has none. `vindex_update` takes them away.
enum vindex_status vindex_insert(const struct vindex_index *index,
                                 const struct vindex_entry *entries,
                                 size_t count,
                                 bool replace,
                                 const struct vindex_progress *progress);

// Gives the object with this id a new label and new meta as JSON, at no calls. NULL leaves either as it is.
// The label "" and the meta "null" take them away.
enum vindex_status vindex_update(const struct vindex_index *index, const char *id, const char *label, const char *meta);

// Removes the objects with these `count` ids, all or none.
enum vindex_status vindex_remove(const struct vindex_index *index, const char *const *ids, size_t count);

// Hands `each` the ids and the cause of every pair that has failed and was passed over. The texts are valid while it runs.
enum vindex_status vindex_failed(const struct vindex_index *index,
                                 void (*each)(void *user, const char *a, const char *b, const char *cause),
                                 void *user);

// Measures the failed pairs again. Those that still fail stay recorded.
enum vindex_status vindex_retry_failed(const struct vindex_index *index, const struct vindex_progress *progress);

// The entry with this id, for `vindex_entry_free` to free. Its data is aligned for any type, and has a 0 after its
// end. Of an image or a mesh the index has only a descriptor, which comes as a record, as doubles, or not at all.
enum vindex_status vindex_get(const struct vindex_index *index, const char *id, struct vindex_entry **entry);

// The nearest to `query`, for `vindex_answer_free` to free.
enum vindex_status vindex_query(const struct vindex_index *index,
                                const struct vindex_entry *query,
                                const struct vindex_query_options *options,
                                const struct vindex_progress *progress,
                                struct vindex_answer **answer);

// The nearest to a stored object, which is left out. What the index knows of it costs no calls.
enum vindex_status vindex_query_id(const struct vindex_index *index,
                                   const char *id,
                                   const struct vindex_query_options *options,
                                   const struct vindex_progress *progress,
                                   struct vindex_answer **answer);

// Why this thread's last call failed, or "" if it did not. It is valid until the thread's next call that
// returns a status.
const char *vindex_message(void);

// The library's version, such as "0.1.0". It is valid for ever.
const char *vindex_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* VINDEX_H */
