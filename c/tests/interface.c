// The interface against brute force, and its promises on errors, threads and fork. Run it in an empty folder,
// with the folder of the fixtures as its argument.

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vindex.h>

#define OK(call) expect(call, VINDEX_OK, "", __LINE__)
#define FAILS(call, status, part) expect(call, status, part, __LINE__)

static void expect(vindex_status found, vindex_status wanted, const char *part, int line) {
    if (found != wanted || !strstr(vindex_message(), part)) {
        fprintf(stderr, "line %d: status %d, %s\n", line, found, vindex_message());
        abort();
    }
}

enum { COUNT = 360, STORED = 340 };
static double points[COUNT][3];
static float hints[COUNT][3];
static char ids[COUNT][8];
static vindex_entry entries[COUNT];
static pthread_t main_thread;
static atomic_long calls, calls_elsewhere;

static double manhattan(const double *a, const double *b) {
    return fabs(a[0] - b[0]) + fabs(a[1] - b[1]) + fabs(a[2] - b[2]);
}

// `user` may point to the number of the call that is to fail.
static int measured(void *user, const void *a, size_t a_size, const void *b, size_t b_size, double *result) {
    assert(a_size == sizeof points[0] && b_size == a_size && (uintptr_t)b % 16 == 0 && ((const char *)a)[a_size] == 0);
    calls_elsewhere += !pthread_equal(pthread_self(), main_thread);
    *result = manhattan(a, b);
    return ++calls == (user ? *(long *)user : 0) ? 42 : 0;
}

static int scored(void *user, const void *a, size_t a_size, const void *b, size_t b_size, double *result) {
    int code = measured(user, a, a_size, b, b_size, result);
    *result = 1 - *result;
    return code;
}

static int slow(void *user, const void *a, size_t a_size, const void *b, size_t b_size, double *result) {
    usleep(200);
    return measured(user, a, a_size, b, b_size, result);
}

static bool stop_soon(void *user, const char *stage, uint64_t done, uint64_t total) {
    assert(pthread_equal(pthread_self(), main_thread) && *stage && (total == 0 || done <= total));
    return calls < *(long *)user;
}

// Objects from STORED on may come and go meanwhile.
static void *query_all(void *index) {
    for (int query = STORED; query < COUNT; query++) {
        vindex_answer *answer;
        OK(vindex_query(index, &entries[query], &(vindex_query_options){.k = 5, .label = "old"}, NULL, &answer));
        assert(answer->exact && answer->count == 5);
        for (int rank = 0; rank < 5; rank++) {
            double distance = manhattan(points[query], points[atoi(answer->neighbors[rank].id)]);
            int nearer = 0;
            for (int other = 0; other < STORED; other++) nearer += manhattan(points[query], points[other]) < distance;
            assert(nearer == rank && fabs(answer->neighbors[rank].distance - distance) < 1e-6);
        }
        vindex_answer_free(answer);
    }
    return NULL;
}

static void builds_fail_stop_and_go_on(void) {
    long fatal = 5000, enough;
    vindex_measure measure = {.name = "manhattan", .distance = measured, .user = &fatal, .metric = true};
    FAILS(vindex_build("own", &measure, entries, STORED, NULL, NULL), VINDEX_MEASURE_FAILED, "returned 42");
    vindex_progress progress = {.step = stop_soon, .user = &enough};
    measure = (vindex_measure){.name = "manhattan", .distance = slow, .metric = true};
    enough = calls + 300;
    FAILS(vindex_build("own", &measure, entries, STORED, NULL, &progress), VINDEX_CANCELLED, "interrupted");
    assert(calls_elsewhere == 0);
    measure.seconds_per_call = 1e-5;
    FAILS(vindex_build("own", &measure, entries, STORED, NULL, NULL), VINDEX_BAD_REQUEST, "needs `concurrent`");
    measure.concurrent = true;
    enough = calls + 300;
    FAILS(vindex_build("own", &measure, entries, STORED, NULL, &progress), VINDEX_CANCELLED, "interrupted");
    assert(calls_elsewhere > 0);
    measure.distance = measured;
    OK(vindex_build("own", &measure, entries, STORED, NULL, NULL));
    long resumed = calls;
    OK(vindex_build("whole", &measure, entries, STORED, NULL, NULL));
    assert(resumed < calls - resumed + 100);
    FAILS(vindex_build("own", &measure, entries, 1, NULL, NULL), VINDEX_WRONG_FOLDER, "`force`");
}

static void threads_and_children_query_beside_changes(vindex_index *index) {
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        query_all(index);
        FAILS(vindex_insert(index, &entries[STORED], 1, false, NULL), VINDEX_BAD_REQUEST, "forked");
        _exit(0);
    }
    pthread_t threads[3];
    for (int n = 0; n < 3; n++) assert(!pthread_create(&threads[n], NULL, query_all, index));
    for (int n = STORED; n < STORED + 4; n++) OK(vindex_insert(index, &entries[n], 1, false, NULL));
    for (int n = 0; n < 3; n++) pthread_join(threads[n], NULL);
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0 && vindex_count(index) == STORED + 4);
}

static void faults_are_named_and_change_nothing(vindex_index *index) {
    vindex_index *none = index;
    vindex_answer *answer;
    vindex_entry *entry, odd = entries[COUNT - 1];
    size_t before = vindex_count(index);
    FAILS(vindex_open("absent", NULL, &none), VINDEX_WRONG_FOLDER, "absent");
    assert(!none);
    FAILS(vindex_open(NULL, NULL, &none), VINDEX_BAD_REQUEST, "`path` is NULL");
    FAILS(vindex_open("own", NULL, NULL), VINDEX_BAD_REQUEST, "`index` is NULL");
    FAILS(vindex_open("own", NULL, &none), VINDEX_BAD_REQUEST, "manhattan");
    FAILS(vindex_open("own", &(vindex_measure){.name = "l1"}, &none), VINDEX_WRONG_MEASURE, "manhattan");
    FAILS(vindex_insert(index, NULL, 1, false, NULL), VINDEX_BAD_REQUEST, "`entries` is NULL");
    FAILS(vindex_insert(index, &entries[STORED - 1], 9, false, NULL), VINDEX_BAD_INPUT, "`replace`");
    odd.meta = "{";
    FAILS(vindex_insert(index, &odd, 1, false, NULL), VINDEX_BAD_INPUT, "359: its meta");
    odd.id = "\xff";
    FAILS(vindex_insert(index, &odd, 1, false, NULL), VINDEX_BAD_INPUT, "entries[0].id");
    FAILS(vindex_remove(index, (const char *[]){"1", "nobody"}, 2), VINDEX_NOT_FOUND, "nobody");
    FAILS(vindex_get(index, "nobody", &entry), VINDEX_NOT_FOUND, "nobody");
    FAILS(vindex_query_id(NULL, "1", NULL, NULL, &answer), VINDEX_BAD_REQUEST, "`index` is NULL");
    FAILS(vindex_query_id(index, "1", &(vindex_query_options){.recall = 2}, NULL, &answer), VINDEX_BAD_REQUEST, "recall");
    assert(vindex_count(index) == before && !answer && !entry);
    vindex_answer_free(NULL), vindex_entry_free(NULL), vindex_close(NULL);
}

static void scores_hints_and_meta_come_back(void) {
    vindex_entry some[40];
    for (int n = 0; n < 40; n++) {
        some[n] = entries[n];
        some[n].hint = hints[n], some[n].hint_length = 3, some[n].meta = n % 2 ? "{\"odd\": 1}" : NULL;
    }
    vindex_measure measure = {.name = "closeness", .distance = scored, .similarity = true};
    vindex_index *index, *other;
    vindex_entry *entry;
    vindex_answer *answer;
    OK(vindex_build("scores", &measure, some, 40, &(vindex_build_options){.vantages = 3, .strategy = "maximin"}, NULL));
    OK(vindex_open("scores", &measure, &index));
    OK(vindex_open("scores", &measure, &other));
    const char *odd = "odd=1";
    vindex_query_options options = {.exact = true, .has_limit = true, .conditions = &odd, .condition_count = 1};
    OK(vindex_query(index, &some[0], &options, NULL, &answer));
    size_t expected = 0;
    for (int n = 1; n < 40; n += 2) expected += manhattan(points[0], points[n]) <= 1;
    assert(expected > 0 && answer->count == expected);
    OK(vindex_update(index, "9", "new", NULL));
    OK(vindex_get(index, "9", &entry));
    assert(!strcmp(entry->label, "new") && !strcmp(entry->meta, "{\"odd\":1}"));
    vindex_entry_free(entry);
    OK(vindex_update(index, "9", "", "null"));
    OK(vindex_get(index, "9", &entry));
    assert(!entry->label && !entry->meta);
    vindex_entry_free(entry);
    OK(vindex_get(index, "7", &entry));
    OK(vindex_remove(index, &entry->id, 1));
    assert(vindex_count(other) == 40);
    OK(vindex_refresh(other));
    assert(vindex_count(other) == 39);
    vindex_close(index), vindex_close(other);
    assert(!memcmp(entry->data, points[7], entry->size) && entry->size == sizeof points[7]);
    assert(entry->hint_length == 3 && entry->hint[2] == hints[7][2] && !strcmp(entry->meta, "{\"odd\":1}"));
    vindex_entry_free(entry), vindex_answer_free(answer);
}

static void a_lazy_build_measures_little_and_its_queries_all(void) {
    vindex_measure measure = {.name = "manhattan", .distance = measured};
    vindex_index *index;
    vindex_answer *answer;
    calls = 0;
    OK(vindex_build("lazy", &measure, entries, STORED, &(vindex_build_options){.lazy = true}, NULL));
    assert(calls < STORED);
    OK(vindex_open("lazy", &measure, &index));
    OK(vindex_query(index, &entries[5], &(vindex_query_options){.k = 1}, NULL, &answer));
    assert(answer->exact && answer->calls == STORED && !strcmp(answer->neighbors[0].id, "5"));
    vindex_answer_free(answer), vindex_close(index);
}

// Objects are single doubles here. Going down costs twice as much, far pairs are no match, and 3 and 4 fail until mended.
static int imperfect(void *is_mended, const void *a, size_t a_size, const void *b, size_t b_size, double *result) {
    double from = *(const double *)a, to = *(const double *)b;
    assert(a_size == sizeof from && b_size == sizeof to);
    result[0] = fabs(from - to) > 2 ? INFINITY : fmax(to - from, 2.5 * (from - to));
    result[1] = fabs(from - to) > 2 ? INFINITY : fmax(from - to, 2.5 * (to - from));
    return from + to == 7 && from * to == 12 && !*(bool *)is_mended;
}

static void count_failed(void *count, const char *a, const char *b, const char *cause) {
    assert(atoi(a) + atoi(b) == 7 && strstr(cause, "returned 1"));
    ++*(int *)count;
}

static void no_match_failures_and_both_ways(void) {
    double numbers[20];
    vindex_entry line[20];
    for (int n = 0; n < 20; n++) {
        numbers[n] = n;
        line[n] = (vindex_entry){.id = ids[n], .data = &numbers[n], .size = sizeof(double)};
    }
    bool is_mended = false;
    vindex_measure measure = {.name = "imperfect", .distance = imperfect, .user = &is_mended, .both_ways = true};
    FAILS(vindex_build("imperfect", &measure, line, 20, NULL, NULL), VINDEX_MEASURE_FAILED, "`skip_failed`");
    measure.skip_failed = measure.concurrent = true;
    measure.parallel_calls = 4;
    OK(vindex_build("imperfect", &measure, line, 20, NULL, NULL));
    vindex_index *index;
    OK(vindex_open("imperfect", &measure, &index));
    for (size_t lacking = 1;; lacking = 0) {
        int failed = 0;
        vindex_answer *answer;
        OK(vindex_failed(index, count_failed, &failed));
        OK(vindex_query_id(index, "3", &(vindex_query_options){.exact = true}, NULL, &answer));
        assert(answer->count == 4 - lacking && answer->failed == lacking && (size_t)failed == lacking);
        assert(answer->calls == 0 && answer->exact == !lacking && !strcmp(answer->neighbors[0].id, lacking ? "5" : "4"));
        vindex_answer_free(answer);
        if (!lacking) break;
        is_mended = true;
        OK(vindex_retry_failed(index, NULL));
    }
    vindex_close(index);
}

// While `holds_up` is set, a call for a new object waits until a query has been answered.
static atomic_bool holds_up, is_held, is_answered;

static int waiting(void *user, const void *a, size_t a_size, const void *b, size_t b_size, double *result) {
    for (int waits = 0; holds_up && !memcmp(a, points[COUNT - 1], a_size) && !is_answered; waits++) {
        assert(waits < 20000);
        is_held = true;
        usleep(1000);
    }
    return measured(user, a, a_size, b, b_size, result);
}

static void *insert_last(void *index) {
    OK(vindex_insert(index, &entries[COUNT - 1], 1, false, NULL));
    return NULL;
}

static void a_query_does_not_wait_for_an_insert(void) {
    vindex_measure measure = {.name = "waiting", .distance = waiting, .concurrent = true};
    vindex_index *index;
    OK(vindex_build("waiting", &measure, entries, 60, NULL, NULL));
    OK(vindex_open("waiting", &measure, &index));
    holds_up = true;
    pthread_t writer;
    pthread_create(&writer, NULL, insert_last, index);
    while (!is_held) usleep(1000);
    usleep(50000);
    vindex_answer *answer;
    OK(vindex_query(index, &entries[70], NULL, NULL, &answer));
    is_answered = true;
    pthread_join(writer, NULL);
    vindex_answer_free(answer);
    vindex_close(index);
}

// The distance from the first object to the second, in an index of the two.
static double between(const char *name, vindex_entry first, vindex_entry second) {
    vindex_index *index;
    vindex_answer *answer;
    first.id = "first", second.id = "second", second.label = NULL;
    vindex_build_options force = {.force = true};
    OK(vindex_build("pair", &(vindex_measure){.name = name}, (vindex_entry[]){first, second}, 2, &force, NULL));
    OK(vindex_open("pair", NULL, &index));
    OK(vindex_query(index, &first, NULL, NULL, &answer));
    assert(answer->count == 2 && answer->neighbors[0].distance < 1e-3 && !answer->neighbors[1].label);
    double distance = answer->neighbors[1].distance;
    vindex_answer_free(answer), vindex_close(index);
    return distance;
}

static vindex_entry text(const char *content, bool is_json) {
    return (vindex_entry){.data = content, .size = strlen(content), .is_json = is_json};
}

static vindex_entry file(const char *folder, const char *name) {
    static char contents[4][1 << 18];
    static int used;
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *stream = fopen(path, "rb");
    vindex_entry entry = {.data = contents[used], .size = fread(contents[used], 1, sizeof contents[0], stream)};
    fclose(stream), used++;
    return entry;
}

static void built_in_measures_take_their_bytes(const char *fixtures) {
    assert(between("edit", text("kitten", false), text("sitting", false)) == 3);
    assert(fabs(between("l1", entries[0], entries[1]) - manhattan(points[0], points[1])) < 1e-6);
    assert(between("emd", text("{\"points\": [[0, 0]]}", true), text("{\"points\": [[3, 4]]}", true)) == 5);
    assert(between("shape", file(fixtures, "fish.png"), file(fixtures, "shapes/key/01.png")) > 0.05);
    assert(between("mesh", file(fixtures, "meshes/dog/1.obj"), file(fixtures, "meshes/tree/4.stl")) > 0.05);
    vindex_entry odd = {.id = "odd", .data = "abc", .size = 3};
    FAILS(vindex_build("odd", &(vindex_measure){.name = "l2"}, &odd, 1, NULL, NULL), VINDEX_BAD_INPUT, "doubles");
    FAILS(vindex_build("odd", &(vindex_measure){.name = "shape"}, &odd, 1, NULL, NULL), VINDEX_BAD_INPUT, "odd");
}

int main(int argc, char **argv) {
    assert(argc == 2);
    main_thread = pthread_self();
    for (int n = 0; n < COUNT; n++) {
        for (int axis = 0; axis < 3; axis++) hints[n][axis] = points[n][axis] = drand48();
        snprintf(ids[n], sizeof ids[n], "%d", n);
        entries[n] = (vindex_entry){ids[n], points[n], sizeof points[n], .label = n < STORED ? "old" : "new"};
    }
    builds_fail_stop_and_go_on();
    vindex_index *index;
    OK(vindex_open("own", &(vindex_measure){.name = "manhattan", .distance = measured}, &index));
    threads_and_children_query_beside_changes(index);
    faults_are_named_and_change_nothing(index);
    vindex_close(index);
    scores_hints_and_meta_come_back();
    a_lazy_build_measures_little_and_its_queries_all();
    no_match_failures_and_both_ways();
    a_query_does_not_wait_for_an_insert();
    built_in_measures_take_their_bytes(argv[1]);
    puts("the C interface holds");
    return 0;
}
