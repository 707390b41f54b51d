package Osprey::Test::Launch;

# Starts commands as a user would, and watches what they print and what they leave behind.
use v5.36;

use Exporter    qw(import);
use File::Temp  qw(tempfile);
use POSIX       qw(WNOHANG _exit);
use Time::HiRes qw(sleep time);

use Osprey::Test::Compile qw(build_program);
use Osprey::Test::Files   qw(read_file write_file);
use Osprey::Test::Pool;

our @EXPORT_OK = qw(start finish run mpirun output_of sorted_lines wait_until ready_pids state_of all_gone program
    install_fake_ssh);

my $PATIENCE_SECONDS = 40 * ($ENV{TEST_PATIENCE} // 1);
my $POLL_SECONDS     = 0.005;

# Takes a command, after optional {input => FILE, output => HANDLE, environment => {...}}.
sub start (@command) {
    my %options = ref $command[0] ? shift(@command)->%* : ();
    my %job     = map { $_ => (tempfile(DIR => $ENV{TEST_SCRATCH}, UNLINK => 1))[1] } qw(out err);
    $job{pid} = fork // die "cannot fork: $!\n";
    return \%job if $job{pid} != 0;
    local %ENV = (%ENV, ($options{environment} // {})->%*);
    local @SIG{qw(INT QUIT PIPE)} = ('DEFAULT') x 3;
    open STDIN,  '<', $options{input} // '/dev/null'                            or _exit(126);
    open STDOUT, $options{output} ? '>&' : '>', $options{output} // $job{out} or _exit(126);
    open STDERR, '>', $job{err}                                                 or _exit(126);
    exec {$command[0]} @command or _exit(127);
}

# Returns whether the condition came true in time.
sub wait_until ($condition) {
    my $deadline = time + $PATIENCE_SECONDS;
    until ($condition->()) {
        return 0 if time > $deadline;
        sleep $POLL_SECONDS;
    }
    return 1;
}

# Returns {status, out, err}, where status is as in a shell, or 'hung'.
sub finish ($job) {
    my $status = 'hung';
    if (wait_until(sub () { waitpid($job->{pid}, WNOHANG) != 0 })) {
        $status = $? & 127 ? 128 + ($? & 127) : $? >> 8;
    }
    else {
        kill 'KILL', $job->{pid};
        waitpid $job->{pid}, 0;
    }
    return {status => $status, map { $_ => read_file($job->{$_}) } qw(out err)};
}

sub run (@command) {
    return finish(start(@command));
}

sub mpirun (@arguments) {
    return run(ref $arguments[0] ? shift @arguments : (), 'mpirun', @arguments);
}

sub sorted_lines ($text) {
    return join '|', sort split /\n/, $text;
}

# The sorted lines of a quiet, successful run; otherwise a description of the run.
sub output_of ($result) {
    return sorted_lines($result->{out}) if $result->{status} eq '0' && $result->{err} eq '';
    return "status $result->{status}: $result->{err}";
}

# Waits until the job has printed $count lines "ready PID", and returns those ids.
sub ready_pids ($job, $count) {
    my @pids;
    wait_until(sub () { (@pids = read_file($job->{out}) =~ /^ready (\d+)$/mg) >= $count })
        or die 'the job did not get ready: ', read_file($job->{err}), "\n";
    return @pids;
}

# The kernel's letter for a process, with Z also for one that no longer exists.
sub state_of ($pid) {
    my ($state) = (eval { read_file("/proc/$pid/stat") } // '') =~ /.*\) (\w)/s;
    return $state // 'Z';
}

sub all_gone (@pids) {
    return !grep { state_of($_) !~ /[ZX]/ } @pids;
}

# Compiles test/launch/NAME.c, unless that is done, and returns the program.
sub program ($name, @libraries) {
    my $path = "$ENV{TEST_BUILD}/test-work/launch/" . ($0 =~ s{.*/}{}r) . "-$name";
    my $pool = Osprey::Test::Pool->new(1);
    build_program(
        $pool,
        program   => $path,
        sources   => ["$ENV{TEST_SOURCE}/test/launch/$name.c"],
        compiler  => ["$ENV{TEST_PREFIX}/bin/mpicc"],
        flags     => ['-D_GNU_SOURCE', split(' ', $ENV{TEST_CFLAGS} // ''), grep {/^-I/} @libraries],
        libraries => [grep { !/^-I/ } @libraries],
        done      => sub ($messages, $built) { $built or die "cannot compile $name.c: $messages\n" },
    );
    $pool->finish;
    return $path;
}

# Writes an ssh into $folder that runs the command here, as a login would: through a shell, in another directory and
# with a fresh environment, where HOSTNAME is the host. It logs "CALLER HOST PID" to $folder/ssh.log. The host "down"
# refuses, "mute" never answers, and "chatty" prints a banner first.
sub install_fake_ssh ($folder) {
    write_file("$folder/ssh", <<~"END");
        #!/bin/sh
        host=\$1
        shift
        echo "\${HOSTNAME:-here} \$host \$\$" >>'$folder/ssh.log'
        case \$host in
        down) echo "ssh: connect to host down: Connection refused" >&2 && exit 255 ;;
        mute) exec sleep 100 ;;
        chatty) printf 'Welcome!\\nNo newline here' ;;
        esac
        cd /
        exec env -i HOSTNAME="\$host" LSAN_OPTIONS="\$LSAN_OPTIONS" PATH='$folder:/usr/bin:/bin' sh -c "exec \$*"
        END
    chmod 0755, "$folder/ssh";
    return;
}

1;
