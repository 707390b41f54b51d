package Osprey::Bench::Programs;

# The whole programs that are timed on Osprey and on the MPI that they were built for.
use v5.36;

use Exporter   qw(import);
use List::Util qw(pairs);

use Osprey::Test::Packaged qw(hpcc_run lammps_run scalapack_run hdf5_flags);

our @EXPORT_OK = qw(whole_programs figures_of);

# The orders of the matrices for each number of ranks, chosen so that a run takes about a second.
my %ORDER = (HPCC => {2 => 1000, 8 => 500}, LU => {2 => 400, 8 => 200}, QR => {2 => 300, 8 => 200});

# What the programs say of themselves: a name, a pattern for a number, and the nanoseconds that the number stands for.
sub _rate ($name, $key) {
    return [$name, qr/^$key=(\S+)/m, sub ($billions_a_second) { 1e6 / $billions_a_second }];
}

sub _time ($name, $pattern, $unit_ns) {
    return [$name, $pattern, sub ($time) { $time * $unit_ns }];
}

my @HPCC_FIGURES = (
    ['HPL, 1 Mflop', qr/^HPL_Tflops=(\S+)/m, sub ($teraflops) { 1e3 / $teraflops }],
    _rate('PTRANS, 1 MB',                   'PTRANS_GBs'),
    _rate('RandomAccess, a million updates', 'MPIRandomAccess_GUPs'),
    _rate('FFT, 1 Mflop',                   'MPIFFT_Gflops'),
    _rate('random ring, 1 MB',              'RandomlyOrderedRingBandwidth_GBytes'),
    _time('random ring, latency', qr/^RandomlyOrderedRingLatency_usec=(\S+)/m, 1e3),
);

# Each is {name, abi, run}, where `run` takes the number of ranks and dies if a package is missing. A program of ours
# also has a `source` in test/bench, and perhaps `flags`, and its run has no command.
sub whole_programs () {
    my @programs = (
        {name => 'HPCC', abi => 'openmpi', run => sub ($ranks) { hpcc_run($ranks, $ORDER{HPCC}{$ranks}) }, figures => \@HPCC_FIGURES},
        {name => 'LAMMPS', abi => 'openmpi', run => sub ($) { lammps_run() }, figures => [_time('loop', qr/^Loop time of (\S+)/m, 1e9)]},
    );
    for my $peer (pairs openmpi => 'Open MPI', mpich => 'MPICH') {
        my ($abi, $title) = @$peer;
        for my $test (qw(LU QR)) {
            push @programs, {name => "ScaLAPACK $test for $title", abi => $abi, run => sub ($ranks) { scalapack_run($abi, $test, $ranks, $ORDER{$test}{$ranks}) }};
        }
        my $restarted = qr/^restarted after (\S+)/m;
        push @programs,
            {
            name    => "HDF5 checkpoint for $title",
            abi     => $abi,
            source  => 'programs/checkpoint.c',
            flags   => sub () { hdf5_flags($abi) },
            run     => sub ($) { +{expected => $restarted} },
            figures => [_time('files', $restarted, 1e9)],
            },
            {name => "empty program for $title", abi => $abi, source => 'start-up.c', run => sub ($) { +{} }, is_part => 1};
    }
    return @programs;
}

# Pairs of a name and nanoseconds, from the result of a run.
sub figures_of ($program, $result) {
    return map { my ($name, $pattern, $ns_of) = @$_; [$name, $ns_of->($result =~ $pattern)] } ($program->{figures} // [])->@*;
}

1;
