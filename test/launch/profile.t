# mpirun --profile and --trace count what a program did. test/browser looks at the page.
use v5.36;
use JSON::PP   qw(decode_json);
use List::Util qw(max min);
use Test::More;
use Osprey::Test::Files  qw(read_file);
use Osprey::Test::Launch qw(install_fake_ssh mpirun output_of program);

my $profiled = program('profiled');
my $NAME     = qq{"\\<b>%s\n\xff\xc3\xa9};

sub calls_in ($file, $name) {
    return grep { $_->{ph} eq 'X' && $_->{name} =~ /^$name$/ } decode_json(read_file($file))->{traceEvents}->@*;
}

# Perfetto drops a slice that lacks a field, begins before time 0, or overlaps another of its thread.
sub faults_in ($file) {
    my @events = decode_json(read_file($file))->{traceEvents}->@*;
    my %named  = map { $_->{pid} => 1 } grep { $_->{ph} eq 'M' && $_->{name} eq 'process_name' && $_->{args}{name} } @events;
    my (%free_from, @faults);
    for my $slice (grep { $_->{ph} ne 'M' } @events) {
        my ($start, $length) = map { sprintf '%.0f', 1000 * ($_ // -1) } $slice->@{qw(ts dur)};
        my $thread = \$free_from{$slice->{pid}}{$slice->{tid}};
        my $is_whole = $slice->{ph} eq 'X' && $slice->{name} && $slice->{pid} > 0 && $slice->{tid} > 0 && $named{$slice->{pid}};
        push @faults, $slice if !$is_whole || $length < 0 || $start < ($$thread // 0);
        $$thread = $start + $length;
    }
    return \@faults;
}

is output_of(mpirun(qw(-n 3), $profiled, 10, 'ring')), '', 'nothing is printed unless asked for';

my $summary = mpirun(qw(-n 3 --profile), $profiled, 10, 'ring')->{err};
like $summary, qr/\Aosprey: profile of \S+: 3 ranks, [\d.]+ m?s, [\d.]+ % of it in MPI\n/, 'the summary has a headline';
like $summary, qr/outside MPI: .* most [\d.]+ m?s \(rank 2\); imbalance [1-9]/, 'names the rank that the others wait for';
like $summary, qr/ 30 +29.3 KiB  MPI_Sendrecv$/m,                               'counts calls and their data';
like $summary, qr/ 30 +480 B  MPI_Start$/m,                                     'those of persistent requests too';
like $summary, qr/ 66 +30.2? ?KiB  ring$|  ring$/m,                             'knows communicators by name';
like $summary, qr/^  up to 16 B +30 +480 B\n  up to 1 KiB +30 +29.3 KiB\n\z/m,  'and sorts messages by size';

install_fake_ssh($ENV{TEST_SCRATCH});
for my $layout (['one node', qw(-n 3)], ['two nodes', '-H', 'a:2,b']) {
    my ($where, @options) = @$layout;
    local $ENV{PATH} = "$ENV{TEST_SCRATCH}:$ENV{PATH}";
    is output_of(mpirun(@options, qw(--trace=trace.json -wdir /), $profiled, 10, $NAME)), '', "a trace is written on $where";
    is_deeply faults_in('trace.json'), [], 'in the form that viewers need';
    my @receives = calls_in('trace.json', 'MPI_Recv');
    is scalar @receives, 30, 'with every call';
    is_deeply $receives[0]{args}, {bytes => 16, source => 'any', tag => 5, on => qq{"\\<b>%s\x{fffd}\x{fffd}\x{e9}}},
        'and its arguments, of which names stay text';
    my @barriers = calls_in('trace.json', 'MPI_Barrier');
    my $slack_microseconds = 50_000;
    cmp_ok max(map { $_->{ts} } @barriers), '<', min(map { $_->{ts} + $_->{dur} } @barriers) + $slack_microseconds,
        'on one clock: nobody leaves the barrier before all have come';
}

like mpirun({environment => {OSPREY_TRACE_LIMIT => 30}}, qw(-n 3 --trace short.json), $profiled, 10, 'ring')->{err},
    qr/\Aosprey: the trace lacks the last 114 calls; raise OSPREY_TRACE_LIMIT/, 'a trace says when it is full';
is scalar calls_in('short.json', '.*'), 30, 'and keeps to its limit';

like output_of(mpirun(qw(-n 2 --profile=nowhere/page.html), $profiled, 1, 'ring')),
    qr{\Astatus 1: .*cannot write \S+/nowhere/page.html: No such file}, 'a file that cannot be written stops the job';
like mpirun(qw(-n 2 --profile=/dev/full), $profiled, 1, 'ring')->{err}, qr{/dev/full is incomplete: No space}, 'a full disk is reported';
like output_of(mpirun('--profile=', 'true')), qr/--profile needs the name of a file/, 'an empty name is refused';

done_testing;
