% Russell and Norvig's cave: find the gold in the dark, avoid the pits and the wumpus, and climb out.

parameter(size, 4).
parameter(pit_percent, 20).
% `random`, `textbook`, or a list such as [pit(3,1), wumpus(1,3), gold(2,3)].
parameter(map, random).

invalid(size, 'must be from 2 to 64') :- parameter(size, N), (N < 2 ; N > 64).
invalid(pit_percent, 'must be from 0 to 100') :- parameter(pit_percent, P), (P < 0 ; P > 100).
invalid(map, 'must be random, textbook, or a list with a wumpus(X,Y) and a gold(X,Y)') :-
    \+ drawn, \+ (mapped(wumpus(_, _)), mapped(gold(_, _))).
invalid(map, 'may hold only pit(X,Y), wumpus(X,Y) and gold(X,Y), on squares other than the start') :-
    mapped(Item), \+ placeable(Item).
invalid(map, 'may hold only one wumpus and one gold') :-
    mapped(wumpus(X, Y)), mapped(wumpus(U, V)), (X \= U ; Y \= V).
invalid(map, 'may hold only one wumpus and one gold') :-
    mapped(gold(X, Y)), mapped(gold(U, V)), (X \= U ; Y \= V).

role(agent).
role(random).

square(X, Y) :- parameter(size, N), between(1, N, X), between(1, N, Y).
inner(X, Y) :- square(X, Y), X + Y > 2.

direction(east, 1, 0). direction(north, 0, 1). direction(west, -1, 0). direction(south, 0, -1).
left_of(east, north). left_of(north, west). left_of(west, south). left_of(south, east).
step(D, X, Y, U, V) :- square(X, Y), direction(D, DX, DY), U is X + DX, V is Y + DY, square(U, V).

% Set-up, which costs nothing and which the agent does not see. Chance digs or skips each square but the
% start, and then puts the wumpus and the gold on any of them.

init(digging(2, 1)).

follows(X, Y, digging(U, Y)) :- step(east, X, Y, U, Y).
follows(N, Y, digging(1, V)) :- parameter(size, N), step(north, N, Y, N, V).
follows(N, N, placing(wumpus)) :- parameter(size, N).

next(Stage) :- true(digging(X, Y)), follows(X, Y, Stage).
next(placing(gold)) :- true(placing(wumpus)).
next(entering) :- true(placing(gold)).

drawn :- parameter(map, random).
mapped(Item) :- parameter(map, Items), member(Item, Items).
mapped(Item) :- parameter(map, textbook),
    member(Item, [pit(3, 1), pit(3, 3), pit(4, 4), wumpus(1, 3), gold(2, 3)]).
placeable(Item) :- inner(X, Y), member(Item, [pit(X, Y), wumpus(X, Y), gold(X, Y)]).

legal(random, dig) :- true(digging(X, Y)), (drawn ; mapped(pit(X, Y))).
legal(random, skip) :- true(digging(X, Y)), \+ mapped(pit(X, Y)).
legal(random, put(X, Y)) :- true(placing(wumpus)), inner(X, Y), (drawn ; mapped(wumpus(X, Y))).
legal(random, put(X, Y)) :- true(placing(gold)), inner(X, Y), (drawn ; mapped(gold(X, Y))).
legal(random, wait) :- true(entering) ; true(inside).

weight(dig, W) :- drawn, parameter(pit_percent, W).
weight(skip, W) :- drawn, parameter(pit_percent, P), W is 100 - P.

next(pit(X, Y)) :- true(digging(X, Y)), does(random, dig).
next(pit(X, Y)) :- true(pit(X, Y)).
next(wumpus(X, Y)) :- true(placing(wumpus)), does(random, put(X, Y)).
next(wumpus(X, Y)) :- true(wumpus(X, Y)).
next(gold(X, Y)) :- true(placing(gold)), does(random, put(X, Y)).

% The agent's actions, as successor-state axioms.

legal(agent, wait) :- \+ true(inside).
legal(agent, A) :- true(inside), member(A, [forward, turn_left, turn_right, grab, shoot, climb]).

next(inside) :- true(entering) ; true(inside).

ahead(U, V) :- true(at(X, Y)), true(facing(D)), step(D, X, Y, U, V).
walks :- does(agent, forward), ahead(_, _).
arrives(1, 1) :- true(entering).
arrives(X, Y) :- does(agent, forward), ahead(X, Y).
arrives(X, Y) :- true(at(X, Y)), \+ walks.
next(at(X, Y)) :- arrives(X, Y).

next(facing(east)) :- true(entering).
next(facing(E)) :- true(facing(D)), does(agent, turn_left), left_of(D, E).
next(facing(E)) :- true(facing(D)), does(agent, turn_right), left_of(E, D).
next(facing(D)) :- true(facing(D)), \+ does(agent, turn_left), \+ does(agent, turn_right).

fires :- does(agent, shoot), true(have_arrow).
next(have_arrow) :- true(entering) ; true(have_arrow), \+ does(agent, shoot).

% The arrow flies square by square, which keeps the circuit in proportion to the cave.
:- table flies/3.
flies(D, X, Y) :- fires, true(facing(D)), true(at(X, Y)).
flies(D, U, V) :- flies(D, X, Y), step(D, X, Y, U, V).
kills :- flies(_, X, Y), true(wumpus(X, Y)).
next(wumpus_alive) :- true(entering) ; true(wumpus_alive), \+ kills.

takes(X, Y) :- does(agent, grab), true(at(X, Y)).
next(gold(X, Y)) :- true(gold(X, Y)), \+ takes(X, Y).
next(have_gold) :- true(have_gold) ; takes(X, Y), true(gold(X, Y)).

next(out) :- does(agent, climb), true(at(1, 1)).

% The five percepts, of the square that the agent is on after its action.

breezy(X, Y) :- step(_, X, Y, U, V), true(pit(U, V)).
smelly(X, Y) :- true(wumpus(X, Y)) ; step(_, X, Y, U, V), true(wumpus(U, V)).

sees(agent, stench) :- arrives(X, Y), smelly(X, Y).
sees(agent, breeze) :- arrives(X, Y), breezy(X, Y).
sees(agent, glitter) :- arrives(X, Y), true(gold(X, Y)), \+ does(agent, grab).
sees(agent, bump) :- does(agent, forward), \+ walks.
sees(agent, scream) :- kills.

% The score.

dead :- true(at(X, Y)), (true(pit(X, Y)) ; true(wumpus(X, Y)), true(wumpus_alive)).
rich :- true(out), true(have_gold).
terminal :- dead ; true(out).

reward(agent, -1) :- true(inside).
reward(agent, -10) :- fires.

goal(agent, 1000) :- rich.
goal(agent, -1000) :- dead.
goal(agent, 0) :- \+ rich, \+ dead.
goal(random, 0).
