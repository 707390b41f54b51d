#include "ompi/io/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* So much of a name is shown, from its end, that the reason still fits in an error string. */
enum { LONGEST_NAME_SHOWN = 300 };

static int class_of(int number)
{
    switch (number) {
    case ENOENT:
        return MPI_ERR_NO_SUCH_FILE;
    case EEXIST:
        return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return MPI_ERR_ACCESS;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    case ENOSPC:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
        return MPI_ERR_QUOTA;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
        return MPI_ERR_BAD_FILE;
    case EBUSY:
    case ETXTBSY:
        return MPI_ERR_FILE_IN_USE;
    case ENOMEM:
        return MPI_ERR_NO_MEM;
    default:
        return MPI_ERR_IO;
    }
}

int ompi_storage_error(int number, const char *verb, const char *name)
{
    const size_t length = strlen(name);
    const size_t hidden = length > LONGEST_NAME_SHOWN ? length - LONGEST_NAME_SHOWN : 0;
    const int class = class_of(number);
    return ompi_error(class, "cannot %s \"%s%s\": %s", verb, hidden != 0 ? "..." : "", name + hidden, strerror(number));
}

static int outcome(long result, const char *verb, const ompi_storage_t *storage)
{
    return result >= 0 ? MPI_SUCCESS : ompi_storage_error(errno, verb, storage->name);
}

static void note_change(ompi_storage_t *storage)
{
    /* Relaxed: a sync first waits for the accesses, which orders it. */
    atomic_store_explicit(&storage->unsynced, true, memory_order_relaxed);
}

int ompi_storage_open(ompi_storage_t *storage, int mode, mode_t permissions, int64_t *size)
{
    int flags = O_CLOEXEC;
    if (mode & MPI_MODE_CREATE) {
        flags |= O_CREAT | (mode & MPI_MODE_EXCL ? O_EXCL : 0);
    }
    /* Writing through a mapping needs the right to read too, so that is asked for if it can be had. */
    const int access = mode & MPI_MODE_RDONLY ? O_RDONLY : O_RDWR;
    storage->fd = (int)TEMP_FAILURE_RETRY(open(storage->name, flags | access, permissions));
    if (storage->fd < 0 && errno == EACCES && (mode & MPI_MODE_WRONLY)) {
        storage->fd = (int)TEMP_FAILURE_RETRY(open(storage->name, flags | O_WRONLY, permissions));
    }
    if (storage->fd < 0 || size == NULL) {
        return outcome(storage->fd, "open", storage);
    }
    struct stat status;
    if (fstat(storage->fd, &status) != 0) {
        return ompi_storage_error(errno, "open", storage->name);
    }
    *size = status.st_size;
    return S_ISDIR(status.st_mode) ? ompi_storage_error(EISDIR, "open", storage->name) : MPI_SUCCESS;
}

int ompi_storage_close(ompi_storage_t *storage)
{
    const int fd = storage->fd;
    storage->fd = -1;
    return fd < 0 ? MPI_SUCCESS : outcome(close(fd), "close", storage);
}

int ompi_storage_share(const ompi_storage_t *storage)
{
    struct statfs system;
    if (fstatfs(storage->fd, &system) != 0) {
        return ompi_storage_error(errno, "examine", storage->name);
    }
    /* An NFS client may write back a whole cached page, undoing what another node wrote to the rest of it. Bypassing
     * its cache needs no alignment. */
    return system.f_type == NFS_SUPER_MAGIC ? outcome(fcntl(storage->fd, F_SETFL, O_DIRECT), "share", storage)
                                            : MPI_SUCCESS;
}

static bool is_on_local_file_system(int fd)
{
    struct statfs system;
    if (fstatfs(fd, &system) != 0) {
        return false;
    }
    switch ((uint32_t)system.f_type) {
    case BTRFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC:
        return true;
    default:
        return false;
    }
}

bool ompi_storage_is_local(ompi_storage_t *storage)
{
    if (storage->kind == OMPI_STORAGE_UNEXAMINED) {
        storage->kind = is_on_local_file_system(storage->fd) ? OMPI_STORAGE_LOCAL : OMPI_STORAGE_OTHER;
    }
    return storage->kind == OMPI_STORAGE_LOCAL;
}

bool ompi_storage_read_cached(const ompi_storage_t *storage, int64_t offset, void *to, int64_t length)
{
    return preadv2(storage->fd, &(struct iovec){to, (size_t)length}, 1, offset, RWF_NOWAIT) == length;
}

int ompi_storage_read(const ompi_storage_t *storage, int64_t offset, void *to, int64_t length, int64_t *read)
{
    for (*read = 0; *read < length;) {
        const ssize_t step =
            TEMP_FAILURE_RETRY(pread(storage->fd, (char *)to + *read, (size_t)(length - *read), offset + *read));
        if (step <= 0) {
            return outcome(step, "read", storage);
        }
        *read += step;
    }
    return MPI_SUCCESS;
}

int ompi_storage_write(ompi_storage_t *storage, int64_t offset, const void *from, int64_t length)
{
    note_change(storage);
    for (int64_t done = 0; done < length;) {
        const ssize_t step =
            TEMP_FAILURE_RETRY(pwrite(storage->fd, (const char *)from + done, (size_t)(length - done), offset + done));
        if (step <= 0) {
            return ompi_storage_error(step < 0 ? errno : ENOSPC, "write", storage->name);
        }
        done += step;
    }
    return MPI_SUCCESS;
}

int ompi_storage_size(const ompi_storage_t *storage, int64_t *size)
{
    /* A network file system would otherwise answer from its cache. */
    struct statx status;
    if (statx(storage->fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status) != 0) {
        return ompi_storage_error(errno, "examine", storage->name);
    }
    *size = (int64_t)status.stx_size;
    return MPI_SUCCESS;
}

int ompi_storage_resize(ompi_storage_t *storage, int64_t size)
{
    note_change(storage);
    return outcome(TEMP_FAILURE_RETRY(ftruncate(storage->fd, size)), "resize", storage);
}

int ompi_storage_reserve(ompi_storage_t *storage, int64_t size)
{
    int number = size > 0 ? EINTR : 0;
    while (number == EINTR) {
        number = posix_fallocate(storage->fd, 0, size);
    }
    note_change(storage);
    return number == 0 ? MPI_SUCCESS : ompi_storage_error(number, "preallocate", storage->name);
}

int ompi_storage_sync(ompi_storage_t *storage)
{
    if (!atomic_exchange(&storage->unsynced, false)) {
        return MPI_SUCCESS;
    }
    /* EINVAL: a device that stores nothing, such as /dev/null. */
    if (TEMP_FAILURE_RETRY(fdatasync(storage->fd)) == 0 || errno == EINVAL) {
        return MPI_SUCCESS;
    }
    note_change(storage);
    return ompi_storage_error(errno, "sync", storage->name);
}
