% An open 6x6 maze, which both Ruleplay and SWI-Prolog load. Only SWI-Prolog runs main/0.

validpp(X, Y) :- between(1, 6, X), between(1, 6, Y).

move_pos(X, Y, X, B) :- B is Y - 1.
move_pos(X, Y, A, Y) :- A is X - 1.
move_pos(X, Y, A, Y) :- A is X + 1.
move_pos(X, Y, X, B) :- B is Y + 1.

start(1, 1).
goal(6, 6).

% Walk back from the goal, so that the squares visited are the path in order.
walk(X, Y, Path, Path) :- start(X, Y), !.
walk(X, Y, Visited, Path) :-
    move_pos(X, Y, A, B),
    validpp(A, B),
    \+ memberchk(A-B, Visited),
    walk(A, B, [A-B|Visited], Path).

main :-
    goal(X, Y),
    forall(walk(X, Y, [X-Y], Path), writeln(Path)).
