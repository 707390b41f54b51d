#include "ompi/info/info.h"

#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "opal/util/text.h"

typedef struct entry {
    struct entry *next; /* in its bucket */
    uint64_t hash;
    uint64_t serial; /* rises with the position in `entries` */
    uint32_t key_length;
    int value_length;
    char key[]; /* the value follows the key's terminator */
} entry_t;

/* With four buckets for each entry, few lookups follow a chain. */
enum {
    BUCKETS_PER_ENTRY = 4,
    FIRST_CAPACITY = 8,
    FIRST_ROOM = 512,
    WORD = sizeof(uint64_t),
    HALF_WORD = sizeof(uint32_t)
};

struct ompi_info {
    ompi_object_t object;
    int count;
    size_t capacity;   /* 0 or a power of two */
    entry_t **entries; /* in the order of insertion; the buckets share this allocation */
    entry_t **buckets;
    entry_t *first_entries[FIRST_CAPACITY * (1 + BUCKETS_PER_ENTRY)]; /* serve as that allocation while they suffice */
    size_t room_used;
    alignas(entry_t) char room[FIRST_ROOM]; /* for the first entries that are set */
};

typedef struct {
    const char *text;
    size_t length;
    uint64_t hash;
} hashed_key_t;

static size_t entry_size(size_t key_length, size_t value_length)
{
    return sizeof(entry_t) + key_length + value_length + 2;
}

static void free_entry(const ompi_info_t *info, entry_t *entry)
{
    if ((uintptr_t)entry - (uintptr_t)info->room >= sizeof info->room) {
        free(entry);
    }
}

static void free_entries(const ompi_info_t *info)
{
    if (info->entries != info->first_entries) {
        free(info->entries);
    }
}

static void destroy(ompi_object_t *object)
{
    ompi_info_t *info = (ompi_info_t *)object;
    for (int i = 0; i < info->count; i++) {
        free_entry(info, info->entries[i]);
    }
    free_entries(info);
    free(info);
}

static const ompi_object_class_t info_class = {OMPI_KIND_INFO, destroy};

static ompi_info_t environment;

/* MPI_INFO_ENV may be read before any other call. */
__attribute__((constructor)) static void create_environment(void)
{
    ompi_object_init_predefined(&environment.object, &info_class, MPI_INFO_ENV);
    if (ompi_info_describe_process(&environment, 0, NULL) != MPI_SUCCESS) {
        /* Every key is optional. */
        (void)ompi_error_clear();
    }
}

ompi_info_t *ompi_info_environment(void)
{
    return &environment;
}

OPAL_INLINE uint64_t load(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

OPAL_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    const __uint128_t product = (__uint128_t)(hash ^ word) * golden_ratio;
    return (uint64_t)product ^ (uint64_t)(product >> (WORD * CHAR_BIT));
}

/* Reads a word at a time; the last word overlaps the one before. */
OPAL_INLINE hashed_key_t hash_key(const char *text)
{
    const size_t length = strlen(text);
    uint64_t hash = length;
    if (length >= WORD) {
        for (size_t offset = 0; offset < length - WORD; offset += WORD) {
            hash = mix(hash, load(text + offset, WORD));
        }
        hash = mix(hash, load(text + length - WORD, WORD));
    } else if (length >= HALF_WORD) {
        hash = mix(hash, load(text, HALF_WORD) << (HALF_WORD * CHAR_BIT) ^ load(text + length - HALF_WORD, HALF_WORD));
    } else if (length > 0) {
        hash = mix(hash, load(text, 2) << (HALF_WORD * CHAR_BIT) ^ load(text + length - 1, 2));
    }
    return (hashed_key_t){text, length, hash};
}

static entry_t **bucket_of(const ompi_info_t *info, uint64_t hash)
{
    return &info->buckets[hash & (info->capacity * BUCKETS_PER_ENTRY - 1)];
}

OPAL_INLINE entry_t *find(const ompi_info_t *info, hashed_key_t key)
{
    entry_t *entry = info->count > 0 ? *bucket_of(info, key.hash) : NULL;
    while (entry != NULL && (entry->hash != key.hash || entry->key_length != key.length ||
                             memcmp(entry->key, key.text, key.length) != 0)) {
        entry = entry->next;
    }
    return entry;
}

static const char *value_of(const entry_t *entry)
{
    return entry->key + entry->key_length + 1;
}

static int check_key(hashed_key_t key)
{
    if (key.length == 0) {
        return ompi_error(MPI_ERR_INFO_KEY, "key is empty");
    }
    if (key.length >= MPI_MAX_INFO_KEY) {
        return ompi_error(MPI_ERR_INFO_KEY, "key (\"%.20s...\") has %zu characters, but may have at most %d", key.text,
                          key.length, MPI_MAX_INFO_KEY - 1);
    }
    return MPI_SUCCESS;
}

/* Only valid keys are stored, so a key needs checking only if it is absent. */
OPAL_INLINE int look_up(const ompi_info_t *info, const char *text, entry_t **entry_out, bool *found)
{
    const hashed_key_t key = hash_key(text);
    *entry_out = find(info, key);
    *found = *entry_out != NULL;
    return *entry_out != NULL ? MPI_SUCCESS : check_key(key);
}

static void chain(ompi_info_t *info, entry_t *entry)
{
    entry_t **bucket = bucket_of(info, entry->hash);
    entry->next = *bucket;
    *bucket = entry;
}

/* Frees an entry, and returns the position that it had. */
static int discard(ompi_info_t *info, entry_t *entry)
{
    entry_t **link = bucket_of(info, entry->hash);
    while (*link != entry) {
        link = &(*link)->next;
    }
    *link = entry->next;
    int position = 0;
    for (int left = info->count; left > 1; left -= left / 2) {
        position += info->entries[position + left / 2]->serial <= entry->serial ? left / 2 : 0;
    }
    free_entry(info, entry);
    return position;
}

static bool grow(ompi_info_t *info)
{
    if (info->capacity == 0) {
        info->capacity = FIRST_CAPACITY;
        info->entries = info->first_entries;
        info->buckets = info->entries + FIRST_CAPACITY;
        /* Unrolled, because the string instruction that a memset would become is slow to start. */
#pragma GCC unroll 32
        for (size_t i = 0; i < (size_t)FIRST_CAPACITY * BUCKETS_PER_ENTRY; i++) {
            info->first_entries[FIRST_CAPACITY + i] = NULL;
        }
        return true;
    }
    const size_t capacity = 2 * info->capacity;
    entry_t **entries = capacity <= INT_MAX ? calloc(capacity * (1 + BUCKETS_PER_ENTRY), sizeof(entry_t *)) : NULL;
    if (entries == NULL) {
        return false;
    }
    info->capacity = capacity;
    info->buckets = entries + capacity;
    for (int i = 0; i < info->count; i++) {
        entries[i] = info->entries[i];
        chain(info, entries[i]);
    }
    free_entries(info);
    info->entries = entries;
    return true;
}

int ompi_info_create(ompi_info_t **info_out)
{
    ompi_info_t *info = malloc(sizeof *info);
    if (info == NULL) {
        return ompi_error_no_memory();
    }
    const int err = ompi_object_init(&info->object, &info_class);
    if (err != MPI_SUCCESS) {
        free(info);
        return err;
    }
    info->count = 0;
    info->capacity = 0;
    info->room_used = 0;
    info->entries = info->first_entries;
    *info_out = info;
    return MPI_SUCCESS;
}

int ompi_info_finish(int err, ompi_info_t *info, ompi_info_t **info_out)
{
    if (err == MPI_SUCCESS) {
        *info_out = info;
    } else {
        ompi_object_release(OMPI_OBJECT(info));
    }
    return err;
}

/* Room for an entry and its place, or NULL. */
static entry_t *allocate_entry(ompi_info_t *info, size_t key_length, size_t value_length)
{
    if ((size_t)info->count >= info->capacity && !grow(info)) {
        return NULL;
    }
    const size_t size = OPAL_ROUND_UP(entry_size(key_length, value_length), alignof(entry_t));
    if (size > sizeof info->room - info->room_used) {
        return malloc(size);
    }
    info->room_used += size;
    return (entry_t *)(info->room + info->room_used - size);
}

int ompi_info_set(ompi_info_t *info, const char *key, const char *value)
{
    const hashed_key_t hashed = hash_key(key);
    const size_t length = strlen(value);
    const int err = check_key(hashed);
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (length >= MPI_MAX_INFO_VAL) {
        return ompi_error(MPI_ERR_INFO_VALUE, "value for \"%s\" has %zu characters, but may have at most %d", key,
                          length, MPI_MAX_INFO_VAL - 1);
    }
    entry_t *entry = allocate_entry(info, hashed.length, length);
    if (entry == NULL) {
        return ompi_error_no_memory();
    }
    *entry = (entry_t){.hash = hashed.hash, .key_length = (uint32_t)hashed.length, .value_length = (int)length};
    memcpy(mempcpy(entry->key, key, hashed.length + 1), value, length + 1);
    entry_t *old = find(info, hashed);
    entry->serial = old != NULL ? old->serial : info->count > 0 ? info->entries[info->count - 1]->serial + 1 : 0;
    info->entries[old != NULL ? discard(info, old) : info->count++] = entry;
    chain(info, entry);
    return MPI_SUCCESS;
}

int ompi_info_set_integer(ompi_info_t *info, const char *key, int64_t value)
{
    char text[sizeof "-9223372036854775808"];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    return ompi_info_set(info, key, text);
}

int ompi_info_delete(ompi_info_t *info, const char *key)
{
    entry_t *entry = NULL;
    bool found = false;
    const int err = look_up(info, key, &entry, &found);
    if (entry == NULL) {
        return err ? err : ompi_error(MPI_ERR_INFO_NOKEY, "info has no key \"%s\"", key);
    }
    const int position = discard(info, entry);
    info->count--;
    memmove(&info->entries[position], &info->entries[position + 1],
            (size_t)(info->count - position) * sizeof(entry_t *));
    return MPI_SUCCESS;
}

int ompi_info_dup(const ompi_info_t *info, ompi_info_t **copy_out)
{
    ompi_info_t *copy = NULL;
    int err = ompi_info_create(&copy);
    for (int i = 0; err == MPI_SUCCESS && info != NULL && i < info->count; i++) {
        const entry_t *original = info->entries[i];
        const size_t length = (size_t)original->value_length;
        entry_t *entry = allocate_entry(copy, original->key_length, length);
        if (entry == NULL) {
            err = ompi_error_no_memory();
            break;
        }
        copy->entries[copy->count++] = memcpy(entry, original, entry_size(original->key_length, length));
        chain(copy, entry);
    }
    return ompi_info_finish(err, copy, copy_out);
}

const char *ompi_info_find(const ompi_info_t *info, const char *key)
{
    const entry_t *entry = info != NULL ? find(info, hash_key(key)) : NULL;
    return entry != NULL ? value_of(entry) : NULL;
}

/* Booleans and integers may have spaces around them. An absent key gives the empty string. */
static void find_trimmed(const ompi_info_t *info, const char *key, char value[MPI_MAX_INFO_VAL])
{
    const char *start = ompi_info_find(info, key);
    start = start != NULL ? start + strspn(start, " ") : "";
    size_t length = strlen(start);
    while (length > 0 && start[length - 1] == ' ') {
        length--;
    }
    *(char *)mempcpy(value, start, length) = '\0';
}

bool ompi_info_find_bool(const ompi_info_t *info, const char *key, bool otherwise)
{
    char value[MPI_MAX_INFO_VAL];
    find_trimmed(info, key, value);
    return otherwise ? strcasecmp(value, "false") != 0 : strcasecmp(value, "true") == 0;
}

int64_t ompi_info_find_integer(const ompi_info_t *info, const char *key, int64_t otherwise)
{
    char value[MPI_MAX_INFO_VAL];
    int64_t number = 0;
    find_trimmed(info, key, value);
    return opal_text_to_size(value + (value[0] == '+'), &number) ? number : otherwise;
}

void ompi_info_copy_text(const char *text, char *buffer, int *size)
{
    const int length = (int)strlen(text);
    if (buffer != NULL && *size > 0) {
        *(char *)mempcpy(buffer, text, (size_t)OPAL_MIN(length, *size - 1)) = '\0';
    }
    *size = length + 1;
}

int ompi_info_get(const ompi_info_t *info, const char *key, int length, char *value, bool *found)
{
    entry_t *entry = NULL;
    const int err = look_up(info, key, &entry, found);
    if (entry != NULL) {
        *(char *)mempcpy(value, value_of(entry), (size_t)OPAL_MIN(length, entry->value_length)) = '\0';
    }
    return err;
}

int ompi_info_get_string(const ompi_info_t *info, const char *key, int *size, char *value, bool *found)
{
    if (value == NULL && *size > 0) {
        return ompi_error(MPI_ERR_ARG, "value is NULL, but buflen is %d", *size);
    }
    entry_t *entry = NULL;
    const int err = look_up(info, key, &entry, found);
    if (entry != NULL) {
        ompi_info_copy_text(value_of(entry), value, size);
    }
    return err;
}

int ompi_info_get_valuelen(const ompi_info_t *info, const char *key, int *length, bool *found)
{
    entry_t *entry = NULL;
    const int err = look_up(info, key, &entry, found);
    if (entry != NULL) {
        *length = entry->value_length;
    }
    return err;
}

int ompi_info_get_nkeys(const ompi_info_t *info, int *count)
{
    *count = info->count;
    return MPI_SUCCESS;
}

int ompi_info_get_nthkey(const ompi_info_t *info, int n, char *key)
{
    if (n < 0 || n >= info->count) {
        return ompi_error(MPI_ERR_ARG, "n is %d, but info has %d keys", n, info->count);
    }
    memcpy(key, info->entries[n]->key, info->entries[n]->key_length + 1);
    return MPI_SUCCESS;
}
