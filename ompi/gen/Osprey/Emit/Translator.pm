# Emits a dialect's entry points. Each converts its parameters, calls the native binding and converts the results.
#
# The subroutine of a role gets a parameter and the call ({fortran, parameters, by_name}), and returns any of: declare,
# hidden (Fortran's string lengths), before, argument, after. The native form of a parameter x is the local x_arg.
package Osprey::Emit::Translator;

use v5.36;
use Exporter qw(import);
use List::Util qw(first);
use Osprey::Emit::Dialect qw(dialect_source);
use Osprey::Kinds qw(prototype_of);
use Osprey::Parameters qw(flat_parameters handle_family has_fortran_binding);

our @EXPORT_OK = qw(translator_source bridge_header);

sub at_root () {
    return 'osprey_is_root(comm_in(comm), rank_in(root))';
}

sub value ($p, $) {
    return (declare => "abi_$p->{values}_t $p->{name}", argument => "$p->{values}_in($p->{name})");
}

# The user's variable is written only if the library wrote ours.
sub result ($p, $) {
    my ($name, $type, $family) = @{$p}{qw(name type values)};
    my $unset = "($type)ABI_UNSET";
    return (
        declare => "abi_${family}_t *$name",
        before  => [
            "const $type ${name}_was = " . ($p->{out} ? $unset : "$name != NULL ? ${family}_in(*$name) : $unset"),
            "$type ${name}_arg = ${name}_was",
        ],
        argument => "$name != NULL ? &${name}_arg : NULL",
        after    => ["if (${name}_arg != ${name}_was) *$name = ${family}_out(${name}_arg)"],
    );
}

sub array_length ($p, $call) {
    if ($p->{typed}) {
        my $count = "osprey_peer_count(comm_in(comm), OSPREY_\U$p->{for}\E)";
        return ($p->{used} // q{}) eq 'unless_in_place' ? "$p->{names}[0] == ABI_IN_PLACE ? 0 : $count" : $count;
    }
    my $length = $p->{length} // $p->{room};
    return "$length != NULL ? *$length : 0" if $call->{by_name}{$length}{depth};
    return $p->{at_root} ? at_root() . " ? $length : 0" : $length;
}

sub array ($p, $call) {
    my ($name, $type, $family) = @{$p}{qw(name type values)};
    my $each = "for (int64_t i = 0; i < ${name}_length; i++)";
    # The only change to a request in an array is to the null one.
    my ($written, $value) = $p->{out} ? ("!= ($type)ABI_UNSET", "${name}_arg[i]") : ("== \U$type\E_NULL", "\U$type\E_NULL");
    return (
        declare => "$p->{const}abi_${family}_t *$name",
        before  => [
            "const int64_t ${name}_length = $name == NULL ? 0 : (" . array_length($p, $call) . ')',
            "ABI_SCRATCH($type, ${name}_arg, ${name}_length)",
            "$each ${name}_arg[i] = " . ($p->{out} ? "($type)ABI_UNSET" : "${family}_in($name\[i])"),
        ],
        argument => "$name != NULL ? ${name}_arg : NULL",
        after    => [ $p->{const} ? () : "$each if (${name}_arg[i] $written) $name\[i] = ${family}_out($value)" ],
    );
}

sub status ($p, $) {
    my $name = $p->{name};
    return (
        declare  => "$p->{const}int *$name",
        before   => ["MPI_Status ${name}_arg"],
        argument => "($p->{type} *)" . ($p->{const} || $p->{inout} ? 'status_in' : 'status_prepare') . "($name, &${name}_arg)",
        after    => [ $p->{const} ? () : "if (!is_ignored($name)) status_out(&${name}_arg, $name)" ],
    );
}

sub statuses ($p, $call) {
    my $name   = $p->{name};
    my $length = (first { $_->{kind} eq 'request_handles' } @{ $call->{parameters} })->{length};
    return (
        declare => "int *$name",
        before  => [
            "const int64_t ${name}_length = is_ignored($name) ? 0 : $length",
            "ABI_SCRATCH(MPI_Status, ${name}_arg, ${name}_length)",
            "for (int64_t i = 0; i < ${name}_length; i++) status_prepare($name, &${name}_arg[i])",
        ],
        argument => "is_ignored($name) ? NULL : ${name}_arg",
        after => ["for (int64_t i = 0; i < ${name}_length; i++) status_out(&${name}_arg[i], $name + i * ABI_STATUS_SIZE)"],
    );
}

sub string ($p, $call) {
    my $name = $p->{name};
    return if !$call->{fortran};
    my $keep = $p->{verbatim} ? 'true' : 'false';
    return (hidden => 1, before => ["char *${name}_arg = string_in($name, ${name}_size, $keep)"], argument => "${name}_arg", after => ["free(${name}_arg)"]);
}

sub string_out ($p, $call) {
    my ($name, $limit, $length) = @{$p}{qw(name limit length)};
    return if !$limit && !$call->{fortran};
    my @conditions = ('err == MPI_SUCCESS', $call->{by_name}{flag} ? '*flag' : ());
    my $size       = $limit // "(int64_t)$length + 1";
    if (!$limit && $call->{by_name}{$length}{depth}) {
        $size = "(int64_t)*$length + 1";
        push @conditions, "${length}_was > 0";
    }
    my $room = $call->{fortran} ? "${name}_size" : $limit =~ s/^MPI/ABI/xr;
    my $copy = ($call->{by_name}{resultlen} ? '*resultlen = ' : q{}) . "string_out(${name}_arg, $name, $room)";
    return (
        hidden   => $call->{fortran},
        before   => ["ABI_SCRATCH(char, ${name}_arg, $size)"],
        argument => "$name != NULL ? ${name}_arg : NULL",
        after    => [ 'if (' . join(' && ', @conditions) . ") $copy" ],
    );
}

sub callback ($p, $) {
    my $name    = $p->{name};
    my $adapter = lc($p->{type} =~ s/^MPI_|_function//gxr);
    return (declare => "ompi_function_t *$name", argument => "osprey_adapt((ompi_function_t *)adapt_$adapter, function_in($name))");
}

sub width ($p) {
    return $p->{narrow} ? 'sizeof(int)' : 'sizeof(MPI_Aint)';
}

sub attribute_out ($p, $call) {
    my $keyval = (first { ($_->{values} // q{}) eq 'keyval' } @{ $call->{parameters} })->{name};
    return (after => ["if (err == MPI_SUCCESS && *flag) attribute_out(keyval_in($keyval), $p->{name}_arg, $p->{name}, " . width($p) . ')'],
        before => ["void *$p->{name}_arg = NULL"], argument => "$p->{name} != NULL ? &$p->{name}_arg : NULL");
}

sub errcodes ($p, $call) {
    my $counts = first { $_->{name} =~ /maxprocs/x } @{ $call->{parameters} };
    my $shape  = $counts->{array} ? "$counts->{name}, count" : "&$counts->{name}, 1";
    return (argument => "errcodes_in($p->{name})", after => [ "if (err == MPI_ERR_SPAWN) errcodes_out(errcodes_in($p->{name}), $shape)" ]);
}

# Arrays of Fortran strings, which only the root may read.
sub strings ($reader, $type) {
    return sub ($p, $call) {
        my $name = $p->{name};
        return if !$call->{fortran};
        my $count = $call->{by_name}{count} ? 'count' : 1;
        return (
            declare  => "const char *$name",
            hidden   => 1,
            before   => [ "strings_t ${name}_all = {0}", "$type${name}_arg = " . at_root() . " ? $reader($name, ${name}_size, $count, &${name}_all) : NULL" ],
            argument => "${name}_arg",
            after    => ["strings_free(&${name}_all)"],
        );
    };
}

sub in_fortran ($role) {
    return sub ($p, $call) { return $call->{fortran} ? $role->($p->{name}, $p) : () };
}

my %ROLE = (
    (map { $_ => __PACKAGE__->can($_) } qw(value result array status statuses string string_out callback attribute_out errcodes)),
    (map { $_ => sub ($, $) { return } } qw(opaque base)),
    buffer   => sub ($p, $) { return (argument => "buffer_in($p->{name})") },
    weights  => sub ($p, $) { return (argument => "weights_in($p->{name})") },
    contents => sub ($p, $) { return (after    => ["if (err == MPI_SUCCESS) contents_out(datatype_in(datatype), $p->{name})"]) },
    detached => sub ($p, $) {
        my $name = $p->{name};
        return (before => ["void *${name}_arg = NULL"], argument => "$name != NULL ? &${name}_arg : NULL",
            after => ["if (err == MPI_SUCCESS) detached_out(${name}_arg, $name)"]);
    },
    argv      => strings('argv_in',     'char **'),
    commands  => strings('commands_in', 'char **'),
    argvs     => strings('argvs_in',    'char ***'),
    attribute => in_fortran(sub ($name, $p) { return (argument => "osprey_box(number_in($name, " . width($p) . '))') }),
    state     => in_fortran(sub ($name, $p) { return (argument => "(void *)number_in($name, " . width($p) . ')') }),
    location  => in_fortran(sub ($name, $) { return (argument => "buffer_in($name)") }),
    index     => in_fortran(sub ($name, $) { return (before => ["*$name = MPI_UNDEFINED"], after => ["*$name += *$name != MPI_UNDEFINED"]) }),
    indices   => in_fortran(sub ($name, $) { return (before => ['*outcount = 0'], after => ["for (int i = 0; i < *outcount; i++) $name\[i]++"]) }),
    capacity  => in_fortran(
        sub ($name, $) {
            return (before => [ "const int ${name}_was = *$name", "int ${name}_arg = ${name}_was > 0 && ${name}_was < INT_MAX ? ${name}_was + 1 : ${name}_was" ],
                argument => "&${name}_arg", after => ["if (err == MPI_SUCCESS && ${name}_arg > 0) *$name = ${name}_arg - 1"]);
        }
    ),
);

sub parameter_code ($p, $call) {
    return { argument => 0, before => [], after => [] } if $call->{fortran} && $p->{c_only};
    my %code = (declare => $p->{declaration}, argument => $p->{name}, before => [], after => [], $ROLE{ $p->{role} }->($p, $call));
    $code{hidden} &&= "size_t $p->{name}_size";
    if ($call->{fortran} && !$p->{depth} && !$p->{array}) {
        $code{fetch}   = "$code{declare} = *$p->{name}_reference";
        $code{declare} = 'const ' . ($code{declare} =~ s/^const\s//xr =~ s/(\w+)$/*$1_reference/xr);
    }
    return \%code;
}

sub present ($key, @code) {
    return grep { $_ } map { $_->{$key} } @code;
}

# A conversion between C's handles and Fortran's.
sub conversion ($function, $p) {
    my ($from, $to) = (handle_family($p->{type}), handle_family($function->{returns}));
    ($from, $to) = ($from // "fortran_$to", $to // "fortran_$from");
    return ("abi_${to}_t", ["abi_${from}_t handle"], "return ${to}_out(${from}_in(handle))");
}

# Returns the type, the parameters and the statements.
sub translator ($function, $is_fortran) {
    my @parameters = flat_parameters($function);
    return conversion($function, @parameters) if $function->{direct} && @parameters == 1;
    my $call    = { fortran => $is_fortran, parameters => \@parameters, by_name => { map { $_->{name} => $_ } @parameters } };
    my @code    = map { parameter_code($_, $call) } @parameters;
    my $native  = 'osprey_' . ($function->{native} // $function->{name}) . '(' . join(', ', map { $_->{argument} } @code) . ')';
    my @declare = present('declare', @code);
    my @before  = (present('fetch', @code), map { @{ $_->{before} } } @code);
    return ($function->{returns}, \@declare, @before, "return $native") if $function->{direct};
    return ('void', \@declare, @before, $native) if $is_fortran && $function->{variadic};
    my @steps = (@before, "const int err = $native", map { @{ $_->{after} } } @code);
    return ('int', [ @declare, $function->{variadic} ? '...' : () ], @steps, 'return error_out(err)') if !$is_fortran;
    return ('void', [ @declare, 'int *ierror', present('hidden', @code) ], @steps, '*ierror = error_out(err)');
}

sub definition ($function, $is_fortran) {
    my ($type, $parameters, @statements) = translator($function, $is_fortran);
    my @names = ($function->{name}, $is_fortran && (grep { ($_->{role} // q{}) eq 'base' } @{ $function->{parameters} }) ? "$function->{name}_cptr" : ());
    my ($name, @more) = $is_fortran ? map { lc . '_' } @names : @names;
    my $prefix = $is_fortran ? 'p' : 'P';
    return join "\n", "ABI_EXPORT $type $prefix$name(" . (join(', ', @{$parameters}) || 'void') . ')', '{',
        (map { "    $_;" } @statements), '}', map { "ABI_ALIAS($_, $prefix$name);\n" } $name, map { ($_, "$prefix$_") } @more;
}

# In both other ABIs, partitioned messages have only the large count.
sub foreign_form ($function, $by_name) {
    return $function if $function->{large} || !grep { $_->{kind} =~ /_partitions$/x } @{ $function->{parameters} };
    return { %{ $by_name->{"$function->{name}_c"} }, name => $function->{name}, native => "$function->{name}_c" };
}

sub translator_source ($dialect, @functions) {
    my %by_name = map { $_->{name} => $_ } @functions;
    @functions = $dialect->{fortran} ? grep { has_fortran_binding($_) } @functions : map { foreign_form($_, \%by_name) } @functions;
    return join "\n", "/* Generated from ompi/api and $dialect->{origin}. */", dialect_source($dialect),
        (map { qq{#include "$_"} } @{ $dialect->{includes} }), q{}, map { definition($_, $dialect->{fortran}) } @functions;
}

sub bridge_header (@functions) {
    return join q{}, "/* The native bindings, under the names that translators call. Generated from ompi/api. */\n",
        qq{#include "ompi/mpi/c/bridge.h"\n}, map { '__attribute__((visibility("default"))) ' . prototype_of($_, 'osprey_') . ";\n" } @functions;
}

1;
