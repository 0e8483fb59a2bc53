// Indexes tunes under a measure of its own, and finds the variations on a theme.
//
//     cc example.c $(pkg-config --cflags --libs vindex) -o example && ./example tunes.vindex

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <vindex.h>

enum { THEMES = 40, TUNES = 400, NOTES = 24 };

// How far the steps from note to note differ, so that a tune is the same in any key.
static int compare(void *user, const void *a, size_t a_size, const void *b, size_t b_size, double *result) {
    const int *first = a, *second = b;
    if (a_size != b_size) return 1;
    *result = 0;
    for (size_t i = 1; i < a_size / sizeof(int); i++) {
        *result += abs((first[i] - first[i - 1]) - (second[i] - second[i - 1]));
    }
    ++*(long *)user;
    return 0;
}

static void compose(int *notes, int theme, int variation) {
    uint32_t state = theme + 1;
    for (int i = 0; i < NOTES; i++) {
        state = state * 1664525 + 1013904223;
        notes[i] = 60 + variation + (int)(state >> 28) + (i == variation) + 2 * (i == variation * variation % NOTES);
    }
}

static void advise(void *user, const char *message) {
    (void)user;
    fprintf(stderr, "%s\n", message);
}

static void check(vindex_status status) {
    if (status != VINDEX_OK) {
        fprintf(stderr, "error %d: %s\n", status, vindex_message());
        exit(1);
    }
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "tunes.vindex";
    static int tunes[TUNES][NOTES];
    static char ids[TUNES][16], labels[TUNES][16];
    static vindex_entry entries[TUNES];
    for (int n = 0; n < TUNES; n++) {
        compose(tunes[n], n % THEMES, n / THEMES);
        snprintf(ids[n], sizeof ids[n], "tune-%d", n);
        snprintf(labels[n], sizeof labels[n], "theme-%d", n % THEMES);
        entries[n] = (vindex_entry){.id = ids[n], .label = labels[n], .data = tunes[n], .size = sizeof tunes[n]};
    }

    long calls = 0;
    vindex_measure measure = {.name = "steps/1", .distance = compare, .user = &calls, .metric = true};
    vindex_build_options settings = {.force = true};
    vindex_progress progress = {.notice = advise};
    check(vindex_build(path, &measure, entries, TUNES, &settings, &progress));
    printf("built with %ld calls\n", calls);

    vindex_index *index;
    check(vindex_open(path, &measure, &index));
    int notes[NOTES];
    compose(notes, 7, 12);
    vindex_entry tune = {.id = "new", .data = notes, .size = sizeof notes, .meta = "{\"year\": 1788}"};
    check(vindex_insert(index, &tune, 1, false, NULL));
    check(vindex_remove(index, (const char *[]){"tune-47"}, 1));

    vindex_answer *answer;
    check(vindex_query(index, &tune, &(vindex_query_options){.k = 4}, NULL, &answer));
    printf("%s, in %" PRIu64 " calls:\n", answer->exact ? "exact" : "approximate", answer->calls);
    for (size_t i = 0; i < answer->count; i++) {
        const vindex_neighbor *found = &answer->neighbors[i];
        printf("%4.0f  %s  %s\n", found->distance, found->id, found->label ? found->label : "-");
    }
    vindex_answer_free(answer);

    vindex_entry *stored;
    check(vindex_get(index, "new", &stored));
    printf("%s has %zu notes and the meta %s\n", stored->id, stored->size / sizeof(int), stored->meta);
    vindex_entry_free(stored);
    vindex_close(index);
    return 0;
}
