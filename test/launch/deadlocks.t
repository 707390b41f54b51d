#!/usr/bin/env perl
# A deadlock is reported with its cause and ends the job. A job that only looks deadlocked is left alone.
# timeout: 150
use v5.36;

use Test::More;
use Time::HiRes qw(sleep);

use Osprey::Test::Build;
use Osprey::Test::Files  qw(read_file write_file);
use Osprey::Test::Launch qw(finish install_fake_ssh mpirun output_of program ready_pids start state_of wait_until);

my $DEADLOCK = 35;
my $HEADING  = 'osprey: deadlock: every live rank waits in MPI, and no message is on its way';

# Longer than a proof takes.
my $PROOF_SECONDS = 4;

my $scratch = $ENV{TEST_SCRATCH};
install_fake_ssh($scratch);
local @ENV{qw(PATH HOSTNAME OSPREY_TCP_INTERFACES)} = ("$scratch:$ENV{PATH}", 'here', 'lo');
local $ENV{TEST_CFLAGS} = ($ENV{TEST_CFLAGS} // '') . ' -g -fno-optimize-sibling-calls';
my $stuck = program('stuck');

my @source = split /\n/, read_file("$ENV{TEST_SOURCE}/test/launch/stuck.c");
my ($line) = map { $_ + 1 } grep { $source[$_] =~ m{/\* at receive} } keys @source;
my $in_receive = "in MPI_Recv, called from receive_from at stuck.c:$line";

# Other callers' lines are not pinned down, but must be there.
sub picture_of ($text) {
    return $text =~ s/, called from (?!receive_from)\w+ at stuck\.c:\d+$//mgr;
}

my $world    = 'on MPI_COMM_WORLD';
my $finalize = "in MPI_Finalize\n      waits for a collective operation $world";
my @CASES    = (
    ['ring', '-n 64', <<~"END"],
        ranks r = 0-63: $in_receive
            waits for a message from rank r-1, tag 7, $world
        END
    ['tag', '-n 4', <<~"END"],
        rank 0: $in_receive
            waits for a message from rank 1, tag 7, $world
            has not received 4 bytes from rank 1, tag 8, $world: only the tag differs
        ranks 1-3: FINALIZE
        END
    ['source', '-H a:2,b', <<~"END"],
        rank 0 on a: $in_receive
            waits for a message from rank 2, tag 7, $world
            has not received 4 bytes from rank 1, tag 7, $world: only the source differs
        ranks 1-2: FINALIZE
        END
    ['comm', '-n 2', <<~"END"],
        rank 0: in MPI_Probe
            probes for a message from any rank, tag 7, on "50%s??rows"
            has not received 4 bytes from rank 1, tag 7, $world: only the communicator differs
        rank 1: FINALIZE
        END
    ['sends', '-H a,b', <<~"END"],
        rank 0 on a: in MPI_Send
            waits to send 1048576 bytes to rank 1, tag 7, $world
            has not received 1048576 bytes from rank 1, tag 7, $world
        rank 1 on b: in MPI_Send
            waits to send 1048576 bytes to rank 0, tag 7, $world
            has not received 1048576 bytes from rank 0, tag 7, $world
        END
    ['collective', '-n 5', <<~"END"],
        ranks 0-1,3-4: in MPI_Allreduce
            waits for a collective operation on "all"
        rank 2: FINALIZE
        END
    ['waitall', '-n 2 -x OSPREY_TRANSPORT=tcp', <<~"END"],
        rank 0: in MPI_Waitall
            waits for a message from rank 1, any tag, $world
        rank 1: FINALIZE
        END
    ['lock', '-n 2', <<~"END"],
        rank 0: $in_receive
            waits for a message from rank 1, tag 7, $world
        rank 1: in MPI_Win_lock
        END
    ['departure', '-H a,b', <<~'END'],
        rank 0 on a: in MPI_Recv
            waits for a message from rank 1, tag 7, on an unnamed communicator of 2 ranks
        rank 1 on b: exited
        END
);

if (Osprey::Test::Build->new->has('libfabric')) {
    my @twins = grep { $_->[0] =~ /^(?:tag|sends|collective|departure)$/ } @CASES;
    push @CASES, map { [$_->[0], "$_->[1] -x OSPREY_TRANSPORT=libfabric -x FI_PROVIDER=tcp", $_->[2]] } @twins;
}

# They spend their time asleep, so all run at once.
my @faulty = map { start('mpirun', split(' ', $_->[1]), $stuck, $_->[0], 'faulty') } @CASES;
for my $case (@CASES) {
    my ($name, $options, $picture) = @$case;
    my $result = finish(shift @faulty);
    is "$result->{status} " . picture_of($result->{err}), "$DEADLOCK $HEADING\n" . $picture =~ s/^/  /mgr =~ s/FINALIZE/$finalize/r,
        "$name, $options: the report";
    is output_of(mpirun(split(' ', $options), $stuck, $name, 'correct')), '', "$name, $options: the corrected twin is silent";
}

my $threads  = start(qw(mpirun -n 2),                   $stuck, qw(threads faulty));
my $kept     = start(qw(mpirun -n 3 --deadlock=report), $stuck, qw(announced faulty));
my $ignored  = start(qw(mpirun -n 2 --deadlock ignore), $stuck, qw(ring faulty));
my $unheard  = start(qw(mpirun -n 1),                   $stuck, qw(signal faulty));
my %innocent = (
    'a request that a signal will finish' => start(qw(mpirun -n 1),   $stuck, qw(signal correct)),
    'a rank outside MPI'                  => start(qw(mpirun -n 2),   $stuck, qw(slow correct)),
    'a rank outside MPI on another node'  => start(qw(mpirun -H), 'a,b', $stuck, qw(slow correct)),
    'a thread outside MPI'                => start(qw(mpirun -n 2),   $stuck, qw(threads correct)),
    'a request that a thread will finish' => start(qw(mpirun -n 1),   $stuck, qw(request correct)),
);
my $watched = start(qw(mpirun -n 4),             $stuck, qw(slow correct));
my $timed   = start(qw(mpirun -n 4 --timeout 3), $stuck, qw(slow correct));

my $slow_picture = <<~"END" =~ s/^/  /mgr;
    rank 0: outside MPI, or busy in it
    ranks 1,3: $in_receive
        waits for a message from rank 0, tag 7, $world
    rank 2: polling with MPI_Iprobe
    END
my $late = finish($timed);
is "$late->{status} " . picture_of($late->{err}), "124 osprey: the job has reached its time limit of 3 seconds\n$slow_picture",
    '--timeout shows where the ranks are';

sub glance ($job) {
    my $before = length read_file($job->{err});
    kill 'USR1', $job->{pid};
    wait_until(sub () { length read_file($job->{err}) > $before });
    return picture_of(substr read_file($job->{err}), $before);
}

my ($slow_rank) = ready_pids($watched, 1);
is glance($watched), "osprey: the ranks are here:\n$slow_picture", 'so does SIGUSR1';
kill 'STOP', $slow_rank;
wait_until(sub () { state_of($slow_rank) eq 'T' });
like glance($watched), qr/^  rank 0: stopped by a signal$/m, 'which tells a stopped rank';
kill 'CONT', $slow_rank;

my $both = finish($threads);
like "$both->{status} $both->{err}", qr/\A$DEADLOCK \Q$HEADING\E\n  rank 0: \Q$in_receive/, 'all threads wait in MPI';
is finish($unheard)->{status}, $DEADLOCK, 'nothing can finish a generalised request';

sleep $PROOF_SECONDS;
write_file('go', '');
is output_of(finish($innocent{$_})) =~ s/ready \d+\|?//gr, '', "$_ is no deadlock" for sort keys %innocent;
is finish($watched)->{status}, 0, 'a job outlives SIGUSR1';

my ($reported) = ready_pids($kept, 3);

# Started only now, so that its deadlock is not proved before the signal.
my $stopped = start(qw(mpirun -n 2), $stuck, qw(announced faulty));
my ($victim) = ready_pids($stopped, 2);
sleep 0.3;
kill 'STOP', $victim;
wait_until(sub () { -s $kept->{err} });
kill 'STOP', $reported;
sleep $PROOF_SECONDS;
is read_file($stopped->{err}), '', 'nothing is proved while a rank is stopped';
kill 'CONT', $victim, $reported;
is finish($stopped)->{status}, $DEADLOCK, 'but it is once the rank goes on';
sleep $PROOF_SECONDS;

kill 'TERM', $kept->{pid}, $ignored->{pid};
my $report = finish($kept);
like "$report->{status} $report->{err}", qr/\A143 \Q$HEADING\E; the job is left running\n(?:  .*\n){2}osprey: mpirun received/,
    '--deadlock=report says it once, though a rank was stopped and continued, and keeps the job';
like finish($ignored)->{err}, qr/\Aosprey: mpirun received/, '--deadlock=ignore says nothing';
is output_of(mpirun(qw(--deadlock=maybe true))), "status 1: osprey: --deadlock takes end, report or ignore, not 'maybe'\n",
    'another action is refused';

done_testing;
