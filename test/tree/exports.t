#!/usr/bin/env perl
# The library exports the functions of mpi.h, each as PMPI_X with a weak MPI_X, and nothing else; and dlopen can load it.
use v5.36;

use Test::More;

use Osprey::Man::Header qw(read_header);
use Osprey::Test::Pool;

my $library = "$ENV{TEST_PREFIX}/lib/libmpi_abi.so.1";
my $listing = Osprey::Test::Pool->run(command => [qw(nm --dynamic --defined-only), $library]);
is $listing->{status}, 0, "nm reads $library" or diag $listing->{output};

my %exported = reverse $listing->{output} =~ /^\w+ (\w) (\w+)/mg;
my %expected = map { ($_ => 'W', "P$_" => 'T') } keys read_header("$ENV{TEST_PREFIX}/include/mpi.h")->{functions}->%*;
ok $expected{MPI_Init}, 'mpi.h declares functions';

my @missing = grep { !$exported{$_} } sort keys %expected;
my @binding = grep { $exported{$_} && $exported{$_} ne $expected{$_} } sort keys %expected;
my @extra   = grep { !$expected{$_} && !/^osprey_/x } sort keys %exported;
is "@missing", '', 'every declared function is exported under both names';
is "@binding", '', 'MPI_X is weak and PMPI_X is not';
is "@extra",   '', 'nothing else is exported, but the bridge for translators';

my $headers = Osprey::Test::Pool->run(command => [qw(readelf --program-headers --wide), $library]);
my ($thread_local) = $headers->{output} =~ /^\s*TLS (?:\s+\S+){4} \s+ (0x\w+)/mx;
cmp_ok hex($thread_local // 'ffff'), '<=', 256, 'thread-local variables leave room for other libraries that are loaded late';

done_testing;
