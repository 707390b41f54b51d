# Emits the constants of a dialect, which is an ABI in a language. For each family F there is a type abi_F_t, F_in()
# from the dialect's values to the standard's, and F_out() back.
package Osprey::Emit::Dialect;

use v5.36;
use Exporter qw(import);

our @EXPORT_OK = qw(dialect_source number);

my @HANDLES = qw(comm datatype errhandler file group info message op request session win);
my @FLAGS   = qw(assertion file_mode);
my @NUMBERS = qw(binding block_size cb_safety combiner comparison displacement distribution error keyval lock_type order
    pvar_class rank scope source_order split_type t_pvar_handle tag thread_level topology typeclass verbosity whence
    window_flavor window_model);
my $MOST_SHORTCUTS = 128;
my %TYPE = (displacement => 'MPI_Offset', map { $_ => 'MPI_T_' . s/^t_//xr } qw(t_pvar_handle cb_safety source_order));

# As a C int.
sub number ($text) {
    return $text =~ /^0x/x ? unpack('l', pack 'L', hex $text) : $text;
}

# The dialect's value of a constant in one of its table's families, or undef.
sub own_value ($dialect, $row) {
    return number($dialect->{fortran} && $row->{type} ne q{} ? $row->{type} : $row->{value});
}

sub rows ($dialect, $family) {
    return map { @{ $_->{constants} } } grep { $_->{name} eq $family } @{ $dialect->{table} };
}

# Pairs of the dialect's value and the standard's.
sub value_pairs ($dialect, $family) {
    return map { [ own_value($dialect, $_), number($dialect->{standard}{ $_->{name} }) ] } rows($dialect, $family);
}

# Completes the pairs to a permutation, so that every number survives a round trip, and a number that only the
# standard gives a meaning stays invalid.
sub permutation (@pairs) {
    my %is_own      = map { $_->[0] => 1 } @pairs;
    my %is_standard = map { $_->[1] => 1 } @pairs;
    my @spare       = grep { !$is_standard{$_} } map { $_->[0] } @pairs;
    push @pairs, map { [ $_, shift @spare ] } grep { !$is_own{$_} } map { $_->[1] } @pairs;
    return grep { $_->[0] ne $_->[1] } @pairs;
}

sub mapping ($name, @pairs) {
    my $attribute = @pairs > 4 ? '__attribute__((noinline, const, unused))' : 'inline';
    my $cases = join q{}, map { "    case $_->[0]: return $_->[1];\n" } @pairs;
    return "static $attribute intptr_t $name(intptr_t value)\n{\n    switch (value) {\n$cases    default: return value;\n    }\n}\n";
}

sub mappings ($name, @pairs) {
    return mapping("${name}_to_standard", @pairs), mapping("${name}_from_standard", map { [ reverse @{$_} ] } @pairs);
}

# A table of pairs, indexed by the low bits of the dialect's value. Where values clash, the null handle, which is the
# family's first, loses, and then the lower. A free place holds the pair of its own index.
sub shortcuts ($name, @pairs) {
    my %standard = map { @{$_} } permutation(@pairs);
    my ($null, @others) = map { $_->[0] } @pairs;
    my $size = 1;
    $size *= 2 while grep { $_ % $MOST_SHORTCUTS >= $size } $null, @others;
    my @own = 0 .. $size - 1;
    $own[ $_ % $size ] = $_ for $null, sort { $a <=> $b } @others;
    return "static const shortcut_t ${name}_shortcuts[] = {" . join(', ', map { "{$_, " . ($standard{$_} // $_) . '}' } @own) . "};\n";
}

sub handle_family ($dialect, $family, $prefix = q{}) {
    my ($name, $type) = ("$prefix$family", "MPI_\u$family");
    my @pairs = value_pairs($dialect, $family);
    if (!$dialect->{fortran} && grep { $_->[0] =~ /^&/x } @pairs) {
        my @objects = map { [ $_->[1], "(intptr_t)$_->[0]" ] } @pairs;
        return mapping("${name}_object", @objects), "ABI_ADDRESS_HANDLES($name, $type)\n";
    }
    my $own = $family eq 'file' && !$dialect->{fortran} ? 'intptr_t' : 'int';
    return mappings($name, permutation(@pairs)), shortcuts($name, @pairs), "ABI_NUMBER_HANDLES($name, $own, $type)\n" if @pairs;
    return "ABI_CONVERSIONS($name, $own, $type, value, value)\n";
}

sub flag_family ($dialect, $family) {
    my $bits = join ', ', map { "{$_->[0], $_->[1]}" } value_pairs($dialect, $family);
    return $bits ? "ABI_FLAGS($family, $bits)\n" : (mappings($family), "ABI_NUMBERS($family, int)\n");
}

sub number_family ($dialect, $family) {
    my $name = $family eq 'error' ? 'error_class' : $family;
    my @pairs = value_pairs($dialect, $family);
    # Only here is a constant of the standard's a valid number elsewhere.
    push @pairs, [ $pairs[0][1], 'OMPI_BLOCK_SIZE_ESCAPE' ] if $family eq 'block_size' && @pairs;
    my $shape = $family =~ /^(?:rank|tag)$/x ? 'ABI_NEGATIVE_NUMBERS' : 'ABI_NUMBERS';
    return mappings($name, permutation(@pairs)), "$shape($name, " . ($TYPE{$family} // 'int') . ")\n";
}

# Programs copy-relocate these objects and define these common blocks, so they are reached through the GOT.
sub storage ($dialect) {
    return map { "ABI_EXPORT _Alignas(16) char $_->{name}\[$_->{value}];\n" } rows($dialect, 'common_size') if $dialect->{fortran};
    my (@lines, @entries);
    for my $size (rows($dialect, 'object_size')) {
        for my $pair (value_pairs($dialect, $size->{name})) {
            push @lines, 'ABI_EXPORT _Alignas(16) char ' . substr($pair->[0], 1) . "[$size->{value}];\n";
            push @entries, "    {$pair->[0], $pair->[1]},\n";
        }
    }
    return if !@lines;
    return @lines, "static const struct { const void *address; uint32_t handle; } objects[] = {\n", @entries, "};\n",
        qq{#include "ompi/mpi/abi/objects.h"\n};
}

sub macros ($dialect) {
    my %value = map { $_ => $dialect->{standard}{$_} } grep { /^MPI_(?:MAX_|ERR_LASTCODE)/x } keys %{ $dialect->{standard} };
    $value{ $_->{name} } = own_value($dialect, $_) for grep { exists $value{ $_->{name} } } map { rows($dialect, $_) } qw(limit error);
    $value{ 'MPI_' . uc $_->{name} } = $_->{value} for rows($dialect, 'layout');
    $value{MPI_HAS_ERR_ERRHANDLER} = !rows($dialect, 'error') || grep { $_->{name} eq 'MPI_ERR_ERRHANDLER' } rows($dialect, 'error');
    $value{MPI_BUFFER_AUTOMATIC} = 'MPI_BUFFER_AUTOMATIC';
    $value{ $_->{name} } = '((void *)(' . own_value($dialect, $_) . '))' for rows($dialect, 'sentinel');
    return map { '#define ' . s/^MPI/ABI/xr . " $value{$_}\n" } sort keys %value;
}

# A dialect is {fortran, table, standard}: the language, the ABI's families, and the standard's values by name.
sub dialect_source ($dialect) {
    return join q{}, macros($dialect), qq{#include "ompi/mpi/abi/families.h"\n}, storage($dialect),
        (map { handle_family($dialect, $_) } @HANDLES),
        $dialect->{fortran} ? () : (map { handle_family({ %{$dialect}, fortran => 1 }, $_, 'fortran_') } @HANDLES),
        (map { flag_family($dialect, $_) } @FLAGS), (map { number_family($dialect, $_) } @NUMBERS);
}

1;
