package Osprey::Bench::Job;

# One mpirun of a benchmark program. test/bench/harness/main.c describes what the two say to each other.
use v5.36;

use Cwd              qw(getcwd);
use File::Path       qw(make_path remove_tree);
use IO::Select       ();
use IO::Socket::UNIX ();
use POSIX            qw(WNOHANG);
use Time::HiRes      qw(sleep time);

use Osprey::Test::Files    qw(read_file);
use Osprey::Test::Packaged qw(write_inputs);
use Osprey::Test::Pool     qw(spawn);

my $POLL_SECONDS  = 0.005;
my $GRACE_SECONDS = 1;

# Takes {name, version, command, environment, directory, timeout}, and for a whole program also the rest of a run of
# Osprey::Test::Packaged.
sub new ($class, %job) {
    return bless {%job}, $class;
}

sub _spawn ($self, $before) {
    remove_tree($self->{directory});
    make_path("$self->{directory}/work");
    $before->();
    open my $log, '>', "$self->{directory}/log" or die "cannot write in $self->{directory}: $!\n";
    $self->{started} = time;
    $self->{pid}     = spawn({%$self, directory => "$self->{directory}/work"}, $log);
    close $log or die "cannot write in $self->{directory}: $!\n";
    return;
}

# Runs the command to its end, and returns the nanoseconds that it took and its result; nothing if it failed.
sub time_whole ($self, $case) {
    $self->_spawn(sub () { write_inputs($self, "$self->{directory}/work") });
    my @signals = qw(-TERM -KILL);
    local $SIG{ALRM} = sub (@) { kill shift(@signals), $self->{pid}; alarm $GRACE_SECONDS if @signals };
    alarm $self->{timeout};
    waitpid $self->{pid}, 0;
    my $seconds = time - $self->{started};
    alarm 0;
    delete $self->{pid};
    return $self->_give_up($case, 0) if $seconds >= $self->{timeout};
    return $self->_give_up($case)    if $? != 0;
    my $result = read_file("$self->{directory}/" . ($self->{report} ? "work/$self->{report}" : 'log'));
    remove_tree("$self->{directory}/work");
    return $result =~ ($self->{expected} // qr/\A/) ? ($seconds * 1e9, $result) : $self->_give_up($case);
}

# Starts the job and waits until it announces its first case.
sub start ($self) {
    my $listener;
    $self->_spawn(
        sub () {
            # The path of a socket is short, so it is given relative to its folder.
            my $home = getcwd;
            chdir $self->{directory} or die "cannot enter $self->{directory}: $!\n";
            $listener = IO::Socket::UNIX->new(Local => 'driver', Listen => 1) or die "cannot listen: $!\n";
            chdir $home                                                       or die "cannot enter $home: $!\n";
        }
    );
    until (IO::Select->new($listener)->can_read(10 * $POLL_SECONDS)) {
        return $self->_give_up('start-up') if !$self->_is_running || time - $self->{started} > $self->{timeout};
    }
    $self->{socket} = $listener->accept;
    return $self->_hear_case;
}

# The case that the job is ready to run; undefined once it has ended or failed.
sub case ($self) { return $self->{case} }

# Returns the nanoseconds of an operation and the hop before and after; nothing if the job failed.
sub sample ($self) {
    say {$self->{socket}} 'sample';
    my @figures = $self->_hear =~ /^sample (\S+) (\S+) (\S+)$/;
    return @figures ? @figures : $self->_give_up($self->{case});
}

# Ends the current case. Returns whether its last check passed.
sub next_case ($self) {
    say {$self->{socket}} 'next';
    return $self->_hear_case;
}

sub _hear_case ($self) {
    my $line = $self->_hear;
    return $self->_give_up($self->{case} // 'set-up') if $line !~ /^(?:case (.*)|end)$/;
    $self->{case} = $1;
    return 1;
}

sub _hear ($self) {
    return IO::Select->new($self->{socket})->can_read($self->{timeout}) ? readline($self->{socket}) // '' : '';
}

sub _give_up ($self, $where, $lines_shown = 10) {
    $self->_stop;
    my @log = split /^/, read_file("$self->{directory}/log");
    print {*STDERR} "$self->{name} failed or timed out in $where\n", map {"    $_"} grep {defined} @log[0 .. $lines_shown - 1];
    $self->{failures}++;
    delete $self->{case};
    return;
}

sub failures ($self) { return $self->{failures} // 0 }

sub _is_running ($self) {
    delete $self->{pid} if $self->{pid} && waitpid($self->{pid}, WNOHANG) != 0;
    return defined $self->{pid};
}

sub _await_exit ($self) {
    my $deadline = time + $GRACE_SECONDS;
    sleep $POLL_SECONDS while $self->_is_running && time < $deadline;
    return;
}

sub _stop ($self) {
    delete $self->{socket};
    for my $signal (qw(-TERM -KILL)) {
        kill $signal, $self->{pid} if $self->_is_running;
        $self->_await_exit;
    }
    return;
}

# Lets a job that has announced its end finalise.
sub release ($self) {
    say {$self->{socket}} 'next' if $self->{socket};
    $self->{released} = 1;
    return;
}

sub DESTROY ($self) {
    local $? = 0;
    $self->_await_exit if $self->{released};
    $self->_stop;
    remove_tree($self->{directory});
    return;
}

1;
