#!/usr/bin/env perl
# Reports name the user's own line, whatever lies between it and the library: Fortran, another MPI's ABI, or a tool.
use v5.36;

use Test::More;

use Osprey::Test::Files  qw(read_file);
use Osprey::Test::Launch qw(finish mpirun output_of run start);

local $ENV{ASAN_OPTIONS} = 'detect_leaks=0';
my @sanitizers = grep {/^-fsanitize/} split ' ', $ENV{TEST_CFLAGS} // '';

my @builds = (['places.c', qw(mpicc -DWRAPPED -rdynamic)]);
push @builds, ['places.f90', 'mpifort'] if -x "$ENV{TEST_PREFIX}/bin/mpifort";
for my $abi (grep { -d "$ENV{TEST_PREFIX}/lib/osprey/$_" } qw(openmpi mpich)) {
    push @builds, grep { -x $_->[1] } ['places.c', "/usr/bin/mpicc.$abi"], ['places.f90', "/usr/bin/mpifort.$abi"];
}

sub place_of ($file, $mark) {
    my @lines = split /\n/, read_file("$ENV{TEST_SOURCE}/test/launch/$file");
    my ($index) = grep { $lines[$_] =~ /at $mark\b/ } keys @lines;
    return "$file:" . ($index + 1);
}

my @stuck;
for my $index (keys @builds) {
    my ($file, @compiler) = $builds[$index]->@*;
    my $leak = place_of($file, 'leak');
    is output_of(run(@compiler, @sanitizers, qw(-g -O0), "$ENV{TEST_SOURCE}/test/launch/$file", '-o', "program$index")), '', "@compiler builds";
    like mpirun(qw(--check -n 1), "./program$index")->{err}, qr/from MPI_Comm_dup \(\w+ at \Q$leak\E\)$/m, "@compiler: --check";
    push @stuck, start(qw(mpirun -n 1), "./program$index", 'wait');
}
for my $build (@builds) {
    my ($file, @compiler) = @$build;
    my $wait = place_of($file, 'wait');
    like finish(shift @stuck)->{err}, qr/in MPI_Probe, called from \w+ at \Q$wait\E$/m, "@compiler: a deadlock";
}

done_testing;
