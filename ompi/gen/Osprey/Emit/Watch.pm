# The hook of the tools. A binding that communicates or makes a handle has a twin, which runs in its place under
# mpirun --profile, --trace or --check, and which shows the checked call to ompi/tool before and after the engine.
package Osprey::Emit::Watch;

use v5.36;
use Exporter qw(import);
use List::Util qw(any first pairs);
use Osprey::Kinds qw(declarations);

our @EXPORT_OK = qw(has_twin twin_head twin_diversion twin_begin twin_end);

# The handles that must be freed before MPI ends.
my %IS_OWED = map { $_ => 1 } qw(comm datatype file group op request win);

sub object ($parameter) {
    return $parameter->{out} ? () : (object => "OMPI_OBJECT($parameter->{name}_arg)");
}

sub request_handles ($parameter) {
    my $name = $parameter->{name};
    return (requests => $parameter->{value} ? "&$name" : $name, request_count => $parameter->{length} // 1);
}

# For each kind of parameter, the members of ompi_call_t that it sets.
my %FACTS = (
    (map { $_ => \&object } qw(comm win file)),
    request_handles => \&request_handles,
    request      => sub ($p) { $p->{inout} ? request_handles($p) : () },
    send_data    => sub ($p) { (sent        => "&$p->{name}_arg") },
    operand_data => sub ($p) { (sent        => "&$p->{name}_arg") },
    recv_data    => sub ($p) { (received    => "&$p->{name}_arg") },
    send_blocks  => sub ($p) { (send_blocks => "&$p->{name}_arg") },
    recv_blocks  => sub ($p) { (recv_blocks => "&$p->{name}_arg") },
    operands     => sub ($p) { (send_blocks => "&$p->{name}_arg", recv_blocks => "&$p->{names}[1]_arg") },
    op           => sub ($p) { $p->{out} || $p->{free} ? () : (op => "$p->{name}_arg") },
    root         => sub ($p) { (root => $p->{name}) },
    destination  => sub ($p) { (has_dest    => 'true', dest   => $p->{name}) },
    source       => sub ($p) { (has_source  => 'true', source => $p->{name}) },
    send_tag     => sub ($p) { (tag         => $p->{name}) },
    recv_tag     => sub ($p) { (tag         => $p->{name}) },
    message      => sub ($p) {
        $p->{out} ? () : (has_source => 'true', source => "*$p->{name} == MPI_MESSAGE_NO_PROC ? MPI_PROC_NULL : MPI_ANY_SOURCE");
    },
);

# The first parameter that gives a member decides it.
sub facts ($function) {
    my %seen;
    my @facts = map { $FACTS{ $_->{kind} } ? $FACTS{ $_->{kind} }->($_) : () } @{ $function->{parameters} };
    return map { ".$_->[0] = $_->[1]" } grep { !$seen{ $_->[0] }++ } pairs @facts;
}

sub result ($function) {
    return first { $_->{out} && $IS_OWED{ $_->{kind} } } @{ $function->{parameters} };
}

sub has_twin ($function) {
    return 0 if any { $function->{$_} } qw(direct anytime unlocked variadic);
    return defined result($function) || scalar facts($function);
}

sub twin_head ($function) {
    return "static OPAL_COLD int watched_$function->{name}(" . join(', ', declarations($function), 'const void *caller') . ')';
}

sub twin_diversion ($function) {
    my $arguments = join ', ', (map { /(\w+)(?:\[\w*\])*$/x } declarations($function)), '__builtin_return_address(0)';
    return (
        'const unsigned gate = ompi_gate_with_watch();',
        'if (ompi_call_is_watched(gate)) {',
        "    return ompi_call_keep_frame(watched_$function->{name}($arguments));", '}',
    );
}

sub twin_begin ($function) {
    my $result  = result($function);
    my $routine = join ', ', qq{.name = "$function->{page}"}, qq{.chapter = "$function->{chapter}"},
        ".form = OMPI_\U$function->{form}", '.flow = OMPI_FLOW_' . uc($function->{flow} // 'none'),
        $result ? ".makes = OMPI_KIND_\U$result->{kind}" : ();
    return (
        "static ompi_routine_t routine = {$routine};",
        'ompi_call_t call;',
        'const bool began = err == MPI_SUCCESS;',
        'if (began) {',
        '    call = (ompi_call_t){' . join(', ', '.routine = &routine', '.caller = caller', facts($function)) . '};',
        '    ompi_watch_begin(&call);', '}',
    );
}

sub twin_end ($function) {
    my $result = result($function);
    my $made   = $result ? "err == MPI_SUCCESS ? (uintptr_t)*$result->{name} : 0" : '0';
    return ('if (began) {', "    ompi_watch_end(&call, $made);", '}');
}

1;
