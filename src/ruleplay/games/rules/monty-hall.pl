% Choose a door, see the host open another that hides no car, and then stay or switch.

role(candidate).
role(random).

door(D) :- between(1, 3, D).

init(stage(choosing)).
next(stage(opening)) :- true(stage(choosing)).
next(stage(deciding)) :- true(stage(opening)).
next(stage(over)) :- true(stage(deciding)).

legal(random, hide(D)) :- true(stage(choosing)), door(D).
legal(random, open(D)) :- true(stage(opening)), door(D), \+ true(car(D)), \+ true(chosen(D)).
legal(random, wait) :- true(stage(deciding)).

legal(candidate, choose(D)) :- true(stage(choosing)), door(D).
legal(candidate, wait) :- true(stage(opening)).
legal(candidate, Move) :- true(stage(deciding)), member(Move, [stay, switch]).

sees(candidate, opened(D)) :- does(random, open(D)).

next(car(D)) :- does(random, hide(D)) ; true(car(D)).
next(opened(D)) :- does(random, open(D)) ; true(opened(D)).
next(chosen(D)) :- does(candidate, choose(D)).
next(chosen(D)) :- true(chosen(D)), \+ does(candidate, switch).
next(chosen(D)) :- does(candidate, switch), door(D), \+ true(chosen(D)), \+ true(opened(D)).

terminal :- true(stage(over)).

wins :- true(chosen(D)), true(car(D)).
goal(candidate, 100) :- wins.
goal(candidate, 0) :- \+ wins.
goal(random, 0).
