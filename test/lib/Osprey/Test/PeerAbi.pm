package Osprey::Test::PeerAbi;

# Sets our table of another MPI's ABI beside that MPI's installed headers.
use v5.36;

use Exporter qw(import);

use Osprey::Description  qw(read_constants);
use Osprey::Emit::Dialect qw(number);
use Osprey::Test::Build;
use Osprey::Test::Files  qw(read_file write_file);
use Osprey::Test::Launch qw(run);

our @EXPORT_OK = qw(completed_header table_differences);

sub _output (@command) {
    my $result = run(@command);
    return $result->{status} eq '0' ? $result->{out} : die "@command: $result->{err}\n";
}

# The rows of a file of constants, each with its `family`.
sub _rows ($path) {
    my @families = read_constants(Osprey::Test::Build->source . "/$path");
    return map { my $family = $_->{name}; map { +{%$_, family => $family} } $_->{constants}->@* } @families;
}

sub _standard_rows ()  { return _rows('ompi/api/constants.txt') }
sub _table_rows ($abi) { return _rows("ompi/mpi/abi/$abi.txt") }

# A type that is defined as the null handle does not count.
sub _names_in_mpi_h (@compiler) {
    write_file('names.c', "#include <mpi.h>\n");
    my $text = _output(@compiler, qw(-E -dD -P names.c)) =~ s/^#define \w+ .*\bMPI_DATATYPE_NULL\b.*//mgr;
    return map { $_ => 1 } $text =~ /\b(MPIX?_\w+)/g;
}

# What the translators take for each constant in C, by name; undefined where the ABI has none.
sub _values ($abi) {
    my %value = map { $_->{name} => $_->{value} } _table_rows($abi);
    for my $row (grep { !exists $value{$_->{name}} } _standard_rows()) {
        my $is_absent = $row->{family} =~ /^(?:datatype|error|callback|version)$/;
        $value{$row->{name}} = $row->{value} =~ /^MPI/ ? $value{$row->{value}} : $is_absent ? undef : $row->{value};
    }
    my $source = $value{status_source};
    return %value, MPI_F_STATUS_SIZE => $value{status_size}, MPI_F_SOURCE => $source, MPI_F_TAG => $source + 1, MPI_F_ERROR => $source + 2;
}

# An mpi.h that includes the peer's, and adds what only later versions of its ABI have: types, constants and functions.
sub completed_header ($abi, $include, $our_header) {
    my %known = _names_in_mpi_h('cc', "-I$include");
    my %value = _values($abi);
    my $ours  = read_file($our_header);
    my $text  = qq{#pragma once\n#include "$include/mpi.h"\n};
    for my $declaration ($ours =~ /^(typedef [^;{]*(?:\{[^}]*\}[^;]*)?;|\w+ MPI_\w+\([^;]*;)/mg) {
        my ($name) = $declaration =~ /(\w+)(?:\(|;$)/;
        $text .= "$declaration\n" if !$known{$name}++;
    }
    for my $row (grep { !$known{$_->{name}} && defined $value{$_->{name}} && $_->{type} !~ /^enum/ } _standard_rows()) {
        my $value = $value{$row->{name}};
        $text .= qq{extern char later_$1\[] __asm__("$1");\n} if $value =~ s/^&(\w+)/later_$1/;
        $text .= "#undef $row->{name}\n#define $row->{name} (($row->{type})$value)\n";
    }

    # Before MPI-4.1 a bad error handler was just a bad argument.
    return $text . (defined $value{MPI_ERR_ERRHANDLER} ? '' : "#define MPI_ERR_ERRHANDLER MPI_ERR_ARG\n");
}

# Builds and runs a program that prints lines of a name and a number. It is not relocated, so its symbols' addresses are
# what it prints. Returns a line for each value that is not the expected number, symbol or symbol plus offset, and for
# each symbol whose size is not the one in %$sizes.
sub _differences ($compile, $expected, $sizes) {
    _output(@$compile, qw(-w -fno-pic -no-pie -o constants));
    my %found  = split ' ', _output('./constants');
    my %symbol = map { /^(\w+) (\w+) \w (\w+)/ ? ($3 => {address => hex $1, size => hex $2}) : () } split /\n/, _output(qw(nm -S constants));
    my %is_datatype = map { $_->{name} => 1 } grep { $_->{family} eq 'datatype' } _standard_rows();
    my @differences;
    for my $name (sort keys %$expected) {
        # A peer gives a type that its compilers lack the null handle.
        next if $is_datatype{$name} && $name ne 'MPI_DATATYPE_NULL' && $found{$name} == $found{MPI_DATATYPE_NULL};
        my ($symbol, $offset) = $expected->{$name} =~ /^&?([a-z]\w+)(?:\+(\d+))?$/;
        my $wanted = defined $symbol ? ($symbol{$symbol}{address} // 0) + ($offset // 0) : number($expected->{$name});
        push @differences, "$name is $found{$name}, not $expected->{$name}" if $found{$name} != $wanted;
        my $size = $sizes->{$name} // $sizes->{$symbol // ''} // next;
        push @differences, "$symbol has $symbol{$symbol}{size} bytes, not $size" if ($symbol{$symbol}{size} // $size) != $size;
    }
    return @differences;
}

sub _in_c ($abi, @compiler) {
    my %known    = _names_in_mpi_h(@compiler);
    my %value    = _values($abi);
    my @names    = grep { $known{$_} } keys %value;
    my %is_free  = map  { $_->{name} => 1 } grep { $_->{family} =~ /^(?:callback|version)$/ } _standard_rows();
    my %expected = map  { $_ => $value{$_} } grep { defined $value{$_} } @names;

    # These are variables, which our library defines.
    delete @expected{grep {/^MPI_F\d*_STATUS\w*_IGNORE/} @names};
    delete @expected{qw(MPI_UNWEIGHTED MPI_WEIGHTS_EMPTY MPI_T_PVAR_ALL_HANDLES)} if $abi eq 'mpich';
    $expected{"offsetof(MPI_Status,MPI_$_)/sizeof(int)"} = $value{"MPI_F_$_"} for qw(SOURCE TAG ERROR);
    $expected{'sizeof(MPI_Status)/sizeof(int)'}          = $value{status_size};
    $expected{"sizeof(MPI_$_)"}                          = 8 for qw(Aint Offset Count);

    my $lines = join '', map {qq{printf("%s %lld\\n", "$_", (long long)(intptr_t)($_));\n}} keys %expected;
    write_file('constants.c', join('', map {"#include <$_.h>\n"} qw(mpi stddef stdint stdio)) . "int main(void) {\n$lines}\n");
    my %sizes = map { $_->{name} => $value{$_->{family}} } grep { $_->{value} =~ /^&/ } _table_rows($abi);
    return (map {"$_ has no row"} grep { !defined $value{$_} && !$is_free{$_} } sort @names),
        _differences([@compiler, 'constants.c'], \%expected, \%sizes);
}

sub _in_fortran ($abi, @compiler) {
    write_file('names.f90', "include 'mpif.h'\nend\n");
    my %known = map { uc() => 1 } _output(@compiler, qw(-fsyntax-only -fdump-fortran-original names.f90)) =~ /symbol: '(\w+)'/g;
    my %value = _values($abi);
    my @rows  = _table_rows($abi);
    my (%expected, @lines);
    for my $row (grep { $known{$_->{name}} && $_->{family} ne 'limit' } @rows) {
        $expected{$row->{name}} = length $row->{type} ? $row->{type} : $row->{value};
        push @lines, "print *, '$row->{name}', " . ($row->{family} eq 'sentinel' ? "loc($row->{name})" : $row->{name});
    }
    for my $field (qw(STATUS_SIZE SOURCE TAG ERROR)) {
        $expected{"MPI_$field"} = $value{"MPI_F_$field"} + ($field ne 'STATUS_SIZE');
        push @lines, "print *, 'MPI_$field', MPI_$field";
    }
    write_file('constants.f90', join "\n", "include 'mpif.h'", @lines, "end\n");
    my %sizes = map { $_->{name} => $_->{value} } grep { $_->{family} eq 'common_size' } @rows;
    return map {"in Fortran, $_"} _differences([@compiler, 'constants.f90'], \%expected, \%sizes);
}

# A line for each constant, size and place in a status on which a peer of Osprey::Bench::Implementations disagrees with
# the table.
sub table_differences ($abi, $peer) {
    my @libraries = ($peer->{libraries} // [])->@*;
    return _in_c($abi, $peer->{compiler}->@*, @libraries), _in_fortran($abi, $peer->{fortran}->@*, @libraries);
}

1;
