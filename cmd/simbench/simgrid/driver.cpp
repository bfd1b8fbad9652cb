// Runs one workload in SimGrid, with an actor and a mailbox for each rank, and
// prints the simulated time in seconds.
//
//   driver WORK RANKS BYTES LATENCY_SECONDS [--cfg=...]
//
// BYTES is the size of each message.
#include <simgrid/s4u.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace sg = simgrid::s4u;

namespace {

constexpr double bandwidth = 50e9;

int ranks;
uint64_t bytes;
std::vector<sg::Mailbox*> mailboxes;
char payload;

sg::CommPtr send(int to) { return mailboxes[to % ranks]->put_async(&payload, bytes); }

void receive(int me) { mailboxes[me]->get<char>(); }

void exchange(int me, int distance) {
  sg::CommPtr sent = send(me + distance);
  receive(me);
  sent->wait();
}

void tree(int me) {
  std::vector<int> children;
  for (int bit = 1; (me & bit) == 0 && me + bit < ranks; bit *= 2) {
    children.push_back(me + bit);
    receive(me);
  }
  if (me != 0) {
    mailboxes[me & (me - 1)]->put(&payload, bytes);
    receive(me);
  }
  std::vector<sg::CommPtr> sent;
  for (int child : children) sent.push_back(send(child));
  sg::Comm::wait_all(sent);
}

void ring(int me) {
  for (int step = 0; step < 2 * (ranks - 1); step++) exchange(me, 1);
}

void dissemination(int me) {
  for (int distance = 1; distance < ranks; distance *= 2) exchange(me, distance);
}

void direct(int me) {
  std::vector<sg::CommPtr> pending;
  char* received;
  for (int distance = 1; distance < ranks; distance++) {
    pending.push_back(send(me + distance));
    pending.push_back(mailboxes[me]->get_async(&received));
  }
  sg::Comm::wait_all(pending);
}

void pairwise(int me) {
  for (int distance = 1; distance < ranks; distance++) exchange(me, distance);
}

// As in simrun, a message leaves without waiting for its receive, which takes only
// that message. It needs a mailbox for each pair, so it is for checks, not for timing.
void pairwise_eager(int me) {
  auto mailbox = [](int to, int distance) {
    return sg::Mailbox::by_name(std::to_string(to % ranks) + "/" + std::to_string(distance));
  };
  std::vector<sg::CommPtr> receives(ranks);
  char* received;
  for (int distance = 1; distance < ranks; distance++) receives[distance] = mailbox(me, distance)->get_async(&received);
  for (int distance = 1; distance < ranks; distance++) {
    mailbox(me + distance, distance)->put(&payload, bytes);
    receives[distance]->wait();
  }
}

std::vector<sg::Host*> one_switch(double latency) {
  std::vector<sg::Host*> hosts;
  sg::NetZone* zone = sg::create_star_zone("switch");
  for (int rank = 0; rank < ranks; rank++) {
    std::string name = std::to_string(rank);
    hosts.push_back(zone->create_host(name, 1.0)->seal());
    const sg::Link* link = zone->create_split_duplex_link(name, bandwidth)->set_latency(latency)->seal();
    zone->add_route(hosts.back()->get_netpoint(), nullptr, nullptr, nullptr, {{link, sg::LinkInRoute::Direction::UP}});
  }
  zone->seal();
  return hosts;
}

std::vector<sg::Host*> fat_tree(double latency) {
  std::vector<sg::Host*> hosts;
  sg::ClusterCallbacks make_host([&hosts](sg::NetZone* zone, const std::vector<unsigned long>&, unsigned long id) {
    hosts.push_back(zone->create_host(std::to_string(id), 1.0)->seal());
    simgrid::kernel::routing::NetPoint* no_gateway = nullptr;
    return std::make_pair(hosts.back()->get_netpoint(), no_gateway);
  });
  unsigned per_leaf = std::min(32, ranks / 2);
  sg::FatTreeParams shape(2, {per_leaf, ranks / per_leaf}, {1, per_leaf / 2}, {1, 1});
  sg::create_fatTree_zone("tree", nullptr, shape, make_host, bandwidth, latency, sg::Link::SharingPolicy::SPLITDUPLEX)->seal();
  return hosts;
}

struct Work {
  void (*rank)(int me);
  std::vector<sg::Host*> (*machine)(double latency);
};

const std::map<std::string, Work> works = {
    {"tree", {tree, one_switch}},
    {"ring", {ring, one_switch}},
    {"dissemination", {dissemination, one_switch}},
    {"direct", {direct, fat_tree}},
    {"pairwise", {pairwise, fat_tree}},
    {"pairwise-eager", {pairwise_eager, fat_tree}},
};

}  // namespace

int main(int argc, char** argv) {
  sg::Engine engine(&argc, argv);
  if (argc != 5 || works.count(argv[1]) == 0) {
    std::fputs("usage: driver WORK RANKS BYTES LATENCY_SECONDS [--cfg=...]\n", stderr);
    return 2;
  }
  const Work& work = works.at(argv[1]);
  ranks = std::stoi(argv[2]);
  bytes = std::stoull(argv[3]);
  std::vector<sg::Host*> hosts = work.machine(std::stod(argv[4]));
  for (int rank = 0; rank < ranks; rank++) {
    mailboxes.push_back(sg::Mailbox::by_name(std::to_string(rank)));
    sg::Actor::create("rank", hosts[rank], work.rank, rank);
  }
  engine.run();
  std::printf("%.17g\n", sg::Engine::get_clock());
  std::fflush(stdout);
  std::_Exit(0);  // taking the platform apart is no part of the simulation
}
